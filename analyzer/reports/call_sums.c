#include "analyzer/reports/call_sums.h"

void qp_call_sums_add(struct qp_call_sums *sums, const struct qp_call *call, uint64_t calls,
		      const struct qp_times *total)
{
	if (call->complete)
		sums->calls += calls;
	else if (!call->estimated)
		sums->incomplete += calls;
	if (total == &call->total || call->outermost)
		sums->migrations += call->migrations;
	qp_times_add(&sums->total, total);
	qp_times_add(&sums->self, &call->self);
}

void qp_call_sums_merge(struct qp_call_sums *into, const struct qp_call_sums *from)
{
	into->calls += from->calls;
	into->incomplete += from->incomplete;
	into->migrations += from->migrations;
	qp_times_add(&into->total, &from->total);
	qp_times_add(&into->self, &from->self);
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
	return json_pack("{so so so so so so}", "name", qp_json_text(name), "calls",
			 qp_json_count(sums->calls), "incomplete", qp_json_count(sums->incomplete),
			 "total", qp_json_times(&sums->total), "self", qp_json_times(&sums->self),
			 "migrations", qp_json_count(sums->migrations));
}
