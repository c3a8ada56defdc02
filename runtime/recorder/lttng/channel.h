/* One LTTng channel and the event rules that we gave it. */
#pragma once
#include <lttng/lttng.h>

#include "common/error.h"
#include "runtime/recorder/lttng/plan.h"

struct qp_channel;

struct qp_channel_config {
	enum lttng_domain_type domain;
	const char *name;
	const char *typical_event; /* a borrowed channel that takes it already is used */
	uint64_t sub_buffer_size;  /* a power of two, like the count */
	uint64_t sub_buffer_count;
	uint64_t keep_last;       /* of each stream, on disk; 0: all */
	uint64_t flush_period_ns; /* 0: only when a sub-buffer is full */
	uint64_t blocking_ns;     /* how long a writer waits for room */
	bool overwrite;
};

/* In a borrowed session it may be one of the user's, with other sizes. */
struct qp_channel *qp_channel_open(const struct qp_lttng_plan *plan,
				   const struct qp_channel_config *config, GError **error);
void qp_channel_close(struct qp_channel *channel); /* accepts NULL */

/* Only for a channel that is not borrowed. Both accept NULL. */
void qp_channel_pause(struct qp_channel *channel);
bool qp_channel_resume(struct qp_channel *channel, GError **error);

/* The filter may be NULL. */
bool qp_channel_enable(struct qp_channel *channel, enum lttng_event_type type, const char *pattern,
		       const char *filter, GError **error);
/* For the program's own tracepoints: no pattern takes qprof's. */
bool qp_channel_enable_users(struct qp_channel *channel, const char *pattern, const char *filter,
			     GError **error);
/* Adds those that name an event's thread. A session that has been started refuses them. */
void qp_channel_add_thread_contexts(struct qp_channel *channel);
/* Disables the rules that were not there before we enabled them. Accepts NULL. */
void qp_channel_withdraw(struct qp_channel *channel);
/* Events that found no room. Accepts NULL. */
uint64_t qp_channel_discarded(const struct qp_channel *channel);

/* For a liblttng-ctl result: false, with "cannot ACTION: REASON", if it is negative. */
bool qp_lttng_check(int result, const char *action, GError **error);
