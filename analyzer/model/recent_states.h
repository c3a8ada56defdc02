/*
 * The states that a call stack went through since its last entry or exit. Folded calls lie in
 * that time.
 *
 * Folded calls have no place in time, so the trace does not say which of its waits
 * were theirs. They get of each state only what they must have had, and the rest is unknown. A
 * wait that is longer than the longest of them cannot have been theirs.
 */
#pragma once
#include "analyzer/model/times.h"

/* Made by the first of these two that needs it. Free it with g_free(). */
struct qp_recent_states;

/* An `origin_ns` other than the last starts afresh. Running spans need not be added. */
void qp_recent_states_add_span(struct qp_recent_states **recent, uint64_t origin_ns,
			       enum qp_state state, uint64_t begin_ns, uint64_t end_ns);
/* How much of the time since then the last few ready spans cover. Accepts NULL. */
uint64_t qp_recent_states_ready_since(const struct qp_recent_states *recent, uint64_t time_ns);

/* Whatever the spans do not cover was running. It must come before the two below. */
void qp_recent_states_close(struct qp_recent_states **recent, uint64_t begin_ns, uint64_t end_ns);

/* The states of `ns`, spent in calls of at most `longest_ns`. */
struct qp_times qp_recent_states_split(const struct qp_recent_states *recent, uint64_t ns,
				       uint64_t longest_ns);
/* The same, and takes it from the caller's self time, where what is in doubt becomes unknown. */
struct qp_times qp_recent_states_take(struct qp_recent_states *recent, uint64_t ns,
				      uint64_t longest_ns, struct qp_times *callers_self);
