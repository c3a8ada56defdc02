#include "analyzer/query/call_sums.h"
#include "common/numbers.h"

void qp_call_sums_add(struct qp_call_sums *sums, const struct qp_call *call, uint64_t calls,
		      enum qp_counting counting)
{
	if (call->complete)
		sums->calls += calls;
	else if (!call->estimated)
		sums->incomplete += calls;
	if (counting == QP_COUNT_WHOLE || call->outermost)
		sums->migrations += call->migrations;
	qp_times_add(&sums->total, counting == QP_COUNT_WHOLE ? &call->total : &call->counted);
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

static int compare_totals(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(*(const uint64_t *)left, *(const uint64_t *)right);
}

struct qp_cutoff qp_cutoff_for(const GPtrArray *groups, size_t count)
{
	if (!count || groups->len <= count)
		return (struct qp_cutoff){ .ties = groups->len };
	g_autofree uint64_t *totals = g_new(uint64_t, groups->len);
	for (guint i = 0; i < groups->len; i++)
		totals[i] = qp_times_wall(&((const struct qp_call_sums *)groups->pdata[i])->total);
	qsort(totals, groups->len, sizeof(*totals), compare_totals);
	struct qp_cutoff cutoff = { .least_ns = totals[count - 1] };
	for (size_t i = 0; i < count; i++)
		cutoff.ties += totals[i] == cutoff.least_ns;
	return cutoff;
}

bool qp_cutoff_passes(struct qp_cutoff *cutoff, const struct qp_call_sums *sums)
{
	uint64_t total_ns = qp_times_wall(&sums->total);
	if (total_ns != cutoff->least_ns || !cutoff->ties)
		return total_ns > cutoff->least_ns;
	cutoff->ties--;
	return true;
}
