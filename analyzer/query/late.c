#include "analyzer/query/late.h"

#include <inttypes.h>

#include "common/containers.h"

static bool fits(const struct qp_periods *periods, const struct qp_call_choice *choice,
		 const struct qp_cycle *cycle)
{
	const struct qp_facts *facts = qp_model_facts(periods->profile->models->pdata[cycle->host]);
	if (choice->number)
		return cycle->number == choice->number;
	if ((choice->host && g_strcmp0(choice->host, facts->host) != 0) ||
	    (choice->tid && choice->tid != cycle->thread->tid))
		return false;
	uint64_t at_ns =
		choice->at.ns + (choice->at.kind == QP_BOUND_RELATIVE ? facts->first_ns : 0);
	return choice->at.kind == QP_BOUND_NONE ||
	       (qp_cycle_delay(cycle).begin_ns <= at_ns && at_ns <= cycle->during.end_ns);
}

static bool fail_to_find(const struct qp_periods *periods, const struct qp_call_choice *choice,
			 GError **error)
{
	if (choice->number)
		return qp_fail(error,
			       "call %" PRIu64
			       " of %s begins no cycle: 'qprof periods' lists those "
			       "that do",
			       choice->number, periods->row->label);
	return qp_fail(error, "no cycle of %s is due or running there: check --at and --host",
		       periods->row->label);
}

bool qp_why_ask_late(const struct qp_store *store, const struct qp_periods *periods,
		     const struct qp_call_choice *choice, struct qp_why *why, GError **error)
{
	const struct qp_cycle *latest = NULL;
	QP_FOR_EACH_VALUE(const struct qp_cycle, cycle, periods->cycles)
		if (fits(periods, choice, cycle) && (!latest || cycle->late_ns > latest->late_ns))
			latest = cycle;
	if (!latest)
		return fail_to_find(periods, choice, error);
	struct qp_call_choice numbered = { periods->row, .number = latest->number };
	why->row = periods->row;
	why->period_ns = periods->period_ns;
	return qp_calls_find(store, &numbered, &why->found, &why->part, error) &&
	       qp_why_explain(store, qp_cycle_delay(latest), why, error);
}
