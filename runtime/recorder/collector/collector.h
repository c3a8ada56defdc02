/* The recorder's end of libqprof.so: shared memory in, qprof_packed:* tracepoints out. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "tracepoints/symbols/pattern_set.h"

struct qp_collector;

struct qp_collector_options {
	bool per_event;   /* the program emits qprof:* itself; only names pass through here */
	bool self_source; /* the hooks measure their own thread's states */
	bool start_paused;
	char **include, **exclude; /* patterns: NAME, block:NAME or module:NAME; may be NULL */
	uint32_t max_depth;        /* 0: no limit */
	uint64_t min_duration_ns;
	char **slower_than; /* FUNCTION=DURATION, each counted in slow_calls; may be NULL */
	char **late;        /* the same, for late_calls */
	/* For binaries with patchable sites. Each may be NULL. */
	char *overhead; /* as the user wrote it, and checked */
	char **keep;
	uint32_t max_call_rate; /* of a process, each second; 0: any */
};

struct qp_collector_totals {
	uint64_t processes;        /* that loaded the library and joined */
	uint64_t missed_processes; /* that wanted to, and found no descriptor free */
	uint64_t live_processes;   /* of those that ran an instrumented call, still running */
	uint64_t bytes;            /* of function records; 0 if nothing instrumented ran */
	uint64_t method_bytes;     /* of samples and probed calls */
	uint64_t lost_events;
	uint64_t slow_calls, late_calls;
	uint64_t abrupt_ends;   /* of instrumented processes: by a signal or by _exit() */
	bool saw_pause;         /* of any process, by itself or by the recorder */
	uint32_t pending_notes; /* a bit for each enum qp_packed_note of a process with no calls */
	struct qp_pattern_set matched;
};

struct qp_collector *qp_collector_create(const struct qp_collector_options *options,
					 GError **error);
/* Lets go of every process, which runs on unrecorded. Accepts NULL. */
void qp_collector_destroy(struct qp_collector *collector);

/* Takes an environment and returns it changed so that a program and its children join. */
char **qp_collector_prepare_environment(struct qp_collector *collector, char **environment);
/*
 * Starts recording a running process that has the library loaded. With `needs_sites`, it fails if
 * the process has sites and they cannot be patched in.
 */
bool qp_collector_attach(struct qp_collector *collector, pid_t pid, bool needs_sites,
			 GError **error);

void qp_collector_set_paused(struct qp_collector *collector, bool paused);
bool qp_collector_set_filter(struct qp_collector *collector, char **include, char **exclude,
			     GError **error);

/*
 * Emits all that was written before the call, so the CLOCK_MONOTONIC time read just before it is
 * a valid watermark. Returns how many nanoseconds may pass before the next call.
 */
uint64_t qp_collector_drain(struct qp_collector *collector);
/* Becomes readable when a drain is due early, for poll(). */
int qp_collector_fd(const struct qp_collector *collector);
/* From now on events are dropped. Their count goes into the trace at the finish. */
void qp_collector_only_count(struct qp_collector *collector);
/* Stops the hooks and drains for the last time. */
void qp_collector_finish(struct qp_collector *collector);
/* Emits names and open stacks again, for a snapshot or a late reader that lacks the start. */
void qp_collector_repeat_definitions(struct qp_collector *collector);

struct qp_collector_totals qp_collector_totals(const struct qp_collector *collector);

enum qp_hooks_state {
	QP_HOOKS_ABSENT,
	QP_HOOKS_IDLE,
	QP_HOOKS_TO_FILE,
	QP_HOOKS_PER_EVENT,
	QP_HOOKS_RECORDED,  /* by a recorder that is alive */
	QP_HOOKS_NO_ACCESS, /* its sites are out, and we may not open its memory */
};

/* Whether an attach can take them as they are. */
static inline bool qp_hooks_are_free(enum qp_hooks_state state)
{
	return state == QP_HOOKS_IDLE || state == QP_HOOKS_TO_FILE;
}

/* Looks without disturbing the process. */
enum qp_hooks_state qp_hooks_state_of(pid_t pid);
