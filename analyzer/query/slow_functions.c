#include "analyzer/query/slow_functions.h"

#include "analyzer/query/waits.h"
#include "common/loops.h"
#include "common/numbers.h"

#define TAIL_PART 100
/* So many of a wait's innermost calls are held to be waiting. */
#define MAX_WAITING_DEPTH 128

/* Each row's time in idle waits. */
static uint64_t *sum_idle_waits(const struct qp_store *store)
{
	uint64_t *idle_ns = g_new0(uint64_t, store->profile->rows->len);
	QP_FOR_EACH(const struct qp_host_store, host, store->hosts) {
		g_autoptr(GPtrArray) waits = qp_waits_sum_blocked(host);
		QP_FOR_EACH(const struct qp_wait, wait, waits) {
			const struct qp_stack *stack = wait->idle ? wait->blame.stack : NULL;
			for (int i = 0; stack && i < MAX_WAITING_DEPTH;
			     stack = stack->caller, i++) {
				const struct qp_row *row = qp_store_row_of(store, stack->function);
				if (row)
					idle_ns[row->index] += wait->ns;
			}
		}
	}
	return idle_ns;
}

static struct qp_slow_function measure(const struct qp_row *row, uint64_t idle_ns)
{
	const struct qp_durations *durations = &row->figures->durations;
	uint64_t calls = MAX(qp_durations_timed(durations) / TAIL_PART, 1);
	uint64_t median_ns = qp_durations_percentile(durations, 50);
	uint64_t sum_ns = qp_durations_sum_of_longest(durations, calls);
	/* The calls of a recursion lie inside each other. */
	uint64_t tail_ns =
		MIN(sum_ns - MIN(sum_ns, calls * median_ns), qp_times_wall(&row->figures->total));
	return (struct qp_slow_function){ row, calls, tail_ns,
					  .is_one_call =
						  2 * (durations->max_ns - median_ns) > tail_ns,
					  .is_idle = 2 * idle_ns > tail_ns };
}

static int compare_costs(gconstpointer left, gconstpointer right)
{
	const struct qp_slow_function *a = left;
	const struct qp_slow_function *b = right;
	return a->is_idle != b->is_idle ? a->is_idle - b->is_idle
					: qp_larger_first(a->tail_ns, b->tail_ns);
}

GArray *qp_slow_functions_find(const struct qp_store *store, GError **error)
{
	g_autofree uint64_t *idle_ns = sum_idle_waits(store);
	g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct qp_slow_function));
	bool has_calls = false;
	QP_FOR_EACH(const struct qp_row, row, store->profile->rows) {
		uint64_t calls = qp_durations_timed(&row->figures->durations);
		has_calls |= calls || row->figures->incomplete;
		if (calls < QP_LEAST_CALLS_FOR_TAIL)
			continue;
		struct qp_slow_function function = measure(row, idle_ns[row->index]);
		if (function.tail_ns)
			g_array_append_val(functions, function);
	}
	g_array_sort(functions, compare_costs);
	if (functions->len)
		return g_steal_pointer(&functions);
	if (has_calls)
		qp_fail(error,
			"there are too few calls to show a tail, which takes %d of one function: "
			"name "
			"one with --function; 'qprof report --sort max' lists those with slow "
			"calls",
			QP_LEAST_CALLS_FOR_TAIL);
	else
		qp_fail(error, "the trace has no single calls: explain a wait that 'qprof report "
			       "--waits' lists with --tid TID --at TIME, or record with --probe");
	return NULL;
}
