/* Answers with a loop's figures, and with few enough of its cycles to plot. */
#include "analyzer/output/periods.h"

#include "analyzer/viewer/answers/answers.h"

#define MAX_GROUPS 1500

static bool is_worse(const struct qp_cycle *cycle, const struct qp_cycle *other)
{
	return cycle->misses != other->misses
		       ? cycle->misses
		       : qp_cycle_response_ns(cycle) > qp_cycle_response_ns(other);
}

/* Of neighbouring cycles, the one that began latest and the one that ended latest. */
static void add_worst(json_t *list, const struct qp_periods *periods, const struct qp_cycle *first,
		      guint count)
{
	const struct qp_cycle *latest = first;
	const struct qp_cycle *worst = first;
	for (const struct qp_cycle *cycle = first; cycle < first + count; cycle++) {
		if (cycle->late_ns > latest->late_ns)
			latest = cycle;
		if (is_worse(cycle, worst))
			worst = cycle;
	}
	json_array_append_new(list, qp_cycle_json(periods, MIN(latest, worst)));
	if (latest != worst)
		json_array_append_new(list, qp_cycle_json(periods, MAX(latest, worst)));
}

json_t *qp_answer_periods(const struct qp_periods *periods)
{
	const GArray *cycles = periods->cycles;
	guint step = cycles->len / MAX_GROUPS + 1;
	json_t *plotted = json_array();
	for (guint first = 0; first < cycles->len; first += step)
		add_worst(plotted, periods, &g_array_index(cycles, struct qp_cycle, first),
			  MIN(step, cycles->len - first));
	json_t *answer = qp_periods_summary_json(periods);
	json_object_set_new(answer, "deadline_is_for_start",
			    json_boolean(periods->deadline_is_for_start));
	json_object_set_new(answer, "plotted", plotted);
	return answer;
}
