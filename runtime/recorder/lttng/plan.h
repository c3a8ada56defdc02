/* What a recording wants of LTTng. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct qp_lttng_plan {
	const char *session;
	bool borrowed;          /* the session is the user's, and outlives us */
	const char *folder;     /* absolute; NULL with a URL or a borrowed session */
	const char *url;        /* of a relay daemon, or NULL */
	pid_t recorder;         /* whose tracepoints the session takes */
	uint64_t buffer_size;   /* for function records; 0: the default */
	uint64_t keep_last;     /* of each stream, on disk; 0: all */
	char **events;          /* patterns of the program's own tracepoints, or NULL */
	const GArray *attached; /* the pids whose those are; NULL if the program is yet to start */
	bool kernel;            /* try lttng-modules */
	bool per_event;
	bool system_wide;
	bool flight_recorder;
};

/* Whether programs write to the session themselves, beside the recorder. */
static inline bool qp_plan_takes_program_events(const struct qp_lttng_plan *plan)
{
	return plan->per_event || plan->system_wide || plan->events;
}

/* Programs that already run look for a daemon in the usual place only. */
static inline bool qp_plan_needs_usual_daemon(const struct qp_lttng_plan *plan)
{
	return plan->system_wide || (plan->events && plan->attached);
}
