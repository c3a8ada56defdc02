/* How libqprof.so calls the provider `qprof`, which it opens only when that is asked for. */
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QP_PROVIDER_FILE "qprof/qprof-function-tracepoints.so"
#define QP_PROVIDER_SYMBOL "qprof_provider_5"

/* Every event says whose it is, so that a session needs no contexts. */
struct qp_origin {
	int32_t pid, tid;
	uint32_t pid_ns;
	int32_t recorder; /* the pid of the qprof-record that started the program, or 0 */
};

/* Laid out as the fields of func_entry and func_exit. */
struct qp_call_event {
	uint64_t address;
	uint64_t module; /* qp_module_key(), or 0 */
	uint32_t offset;
	uint32_t depth; /* calls open before the event */
	uint32_t checksum;
	struct qp_origin origin;
};

/* Of the other fields and the kind of event. The time is LTTng's, and cannot be covered. */
static inline uint32_t qp_call_checksum(const struct qp_call_event *call, bool is_exit)
{
	const struct qp_origin *origin = &call->origin;
	uint64_t place = (uint64_t)call->depth << 32 | call->offset;
	uint64_t thread = (uint64_t)(uint32_t)origin->tid << 32 | (uint32_t)origin->pid;
	uint64_t rest = (uint64_t)(is_exit + 1) << 32 | origin->pid_ns;
	uint64_t sum = call->address * UINT64_C(0x9e3779b97f4a7c15) +
		       call->module * UINT64_C(0xc2b2ae3d27d4eb4f) +
		       place * UINT64_C(0x165667b19e3779f9) +
		       thread * UINT64_C(0x85ebca77c2b2ae63) + rest * UINT64_C(0x27d4eb2f165667c5);
	return (uint32_t)(sum ^ sum >> 32);
}

struct qp_provider {
	bool (*is_enabled)(void);
	void (*func_entry)(const struct qp_call_event *call);
	void (*func_exit)(const struct qp_call_event *call);
	void (*block_begin)(const struct qp_origin *origin, const char *name, uint32_t depth);
	void (*block_end)(const struct qp_origin *origin, const char *name, uint32_t depth);
	void (*mark)(const struct qp_origin *origin, const char *name);
	void (*counter)(const struct qp_origin *origin, const char *name, double value);
	/* The value is `number` if `text` is NULL. */
	void (*tag)(const struct qp_origin *origin, const char *name, const char *text,
		    int64_t number);
	void (*thread)(const struct qp_origin *origin, const char *name, uint32_t flags);
	void (*module)(const struct qp_origin *origin, uint64_t key, const char *build_id,
		       const char *path);
	void (*symbol)(const struct qp_origin *origin, uint64_t key, uint64_t offset,
		       const char *name);
	void (*records)(const struct qp_origin *origin, uint32_t flags, const char *packed);
	/* LTTng-UST allocates a thread's variables at their first use, which this is. */
	void (*prepare_thread)(void);
	/* Stamps events with these nanoseconds, unless the user gave LTTng-UST another clock. */
	void (*set_clock)(uint64_t (*read)(void));
	/* From now on a forked child does not register with the daemon. */
	void (*ignore_forks)(void);
	/* After a fork that ran no handlers, LTTng-UST's locks may be held for ever. */
	bool (*missed_a_fork)(void);
	/* Ends one of LTTng-UST's threads, and waits until it is gone. */
	void (*end_listener)(pthread_t thread, pid_t tid);
	/* The main thread is ending and the process goes on. */
	void (*outlive_main)(void);
};
