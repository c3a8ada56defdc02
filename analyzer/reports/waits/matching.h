/* What the searches for a call share. They look at every call, so all of it is inline. */
#pragma once
#include "analyzer/reports/waits/calls.h"

/* Knows one function again in another reading. */
struct qp_matcher {
	const struct qp_function *wanted, *found;
};

static inline bool qp_matches(struct qp_matcher *matcher, const struct qp_function *function)
{
	const struct qp_function *wanted = matcher->wanted;
	if (function == matcher->found)
		return true;
	/* Its first calls may come before the trace tells which binary it is in. */
	if (!function->module && wanted->module)
		return function->kind == wanted->kind && function->address == wanted->address;
	if (function->offset != wanted->offset || !qp_function_equal(function, wanted))
		return false;
	matcher->found = function;
	return true;
}

static inline uint64_t qp_found_length(const struct qp_found_call *call)
{
	return call->during.end_ns - call->during.begin_ns;
}

static inline struct qp_found_call qp_found_from_call(const struct qp_call *call)
{
	return (struct qp_found_call){
		.thread = call->thread,
		.fiber = call->fiber,
		.during = { call->begin_ns, call->end_ns },
		.times = call->total,
		.migrations = call->migrations,
		.complete = call->complete,
	};
}

static inline struct qp_found_call qp_found_from_plain(const struct qp_plain_calls *calls,
						       const struct qp_plain_call *call)
{
	struct qp_found_call found = {
		.thread = calls->thread,
		.fiber = calls->fiber,
		.during = { call->begin_ns, call->end_ns },
		.complete = true,
	};
	found.times.ns[calls->state] = call->end_ns - call->begin_ns;
	return found;
}

/* Of two that begin at once, as on a coarse clock, the longer one made the other. */
static inline bool qp_began_before(struct qp_interval a, struct qp_interval b)
{
	return a.begin_ns < b.begin_ns || (a.begin_ns == b.begin_ns && a.end_ns > b.end_ns);
}
