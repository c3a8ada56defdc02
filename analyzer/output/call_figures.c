#include "analyzer/output/call_figures.h"

char *qp_call_sums_label(const struct qp_call_sums *sums, const char *label)
{
	return g_strconcat(qp_call_sums_are_estimated(sums) ? "~ " : "", label, NULL);
}

void qp_table_add_call_sums(struct qp_table *table, const struct qp_call_sums *sums)
{
	qp_table_add_number(table, (int64_t)sums->calls);
	qp_table_add_number(table, (int64_t)sums->incomplete);
	qp_table_add_number(table, (int64_t)qp_times_wall(&sums->total));
	qp_table_add_number(table, (int64_t)qp_times_wall(&sums->self));
	qp_table_add_states(table, &sums->total);
	qp_table_add_number(table, (int64_t)sums->migrations);
}

json_t *qp_json_call_sums(const char *name, const struct qp_call_sums *sums)
{
	return json_pack("{so so so so so so sb}", "name", qp_json_text(name), "calls",
			 qp_json_count(sums->calls), "incomplete", qp_json_count(sums->incomplete),
			 "total", qp_json_times(&sums->total), "self", qp_json_times(&sums->self),
			 "migrations", qp_json_count(sums->migrations), "estimated",
			 qp_call_sums_are_estimated(sums));
}
