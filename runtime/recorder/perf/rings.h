/*
 * perf events and their ring buffers, one for each online CPU, read as a single stream in time
 * order. A CPU that comes online is added by the next drain, which reports a loss until then.
 */
#pragma once

#include "runtime/recorder/perf/access.h"
#include "runtime/recorder/source.h"

struct qp_rings;

/* Events of one layout, with rings of their own, so that a flood in one lane spares the others. */
struct qp_ring_layout {
	size_t bytes; /* for each CPU; less if the budget is short */
	bool raw;     /* samples hold the tracepoint's fields */
	uint64_t user_registers;
	uint32_t user_stack_bytes;
};

/* Its pointers are valid during the callback only. */
struct qp_perf_record {
	uint32_t type; /* PERF_RECORD_* */
	uint16_t misc;
	int lane, cpu;
	uint64_t time_ns; /* on our CLOCK_MONOTONIC; for a loss, its start */
	int32_t pid, tid; /* of the running thread, in our PID namespace; 0 outside it */
	const void *body; /* what follows the header */
	size_t body_size;

	/* Of a sample. */
	const unsigned char *raw;
	const uint64_t *registers; /* NULL for a kernel thread or a program of another word size */
	const unsigned char *stack;
	size_t stack_size;

	/* Of a loss. The count may come with a later record than the range. */
	uint64_t until_ns, lost;
};

/* The bodies of PERF_RECORD_FORK and _EXIT, and of PERF_RECORD_COMM. */
struct qp_perf_task {
	int32_t pid, parent_pid, tid, parent_tid;
};

struct qp_perf_comm {
	int32_t pid, tid;
	char name[];
};

typedef void qp_perf_handler(const struct qp_perf_record *record, void *data);

struct qp_rings *qp_rings_create(const struct qp_ring_layout *lanes, int count, bool system_wide,
				 GError **error);
/* Closes the events, last first. Accepts NULL. */
void qp_rings_destroy(struct qp_rings *rings);

/*
 * Opens an event on every CPU, for each thread of the process and all that they start from now on,
 * or for QP_EVERY_THREAD. With 0, it is only for the processes that are followed later. The lane's
 * layout and the clock are added to `event`.
 */
bool qp_rings_add(struct qp_rings *rings, int lane, struct perf_event_attr event, pid_t pid,
		  GError **error);
/* Opens, for another process too, each event that was added for one. It warns of a failure. */
void qp_rings_follow(struct qp_rings *rings, pid_t pid);
void qp_rings_set_enabled(struct qp_rings *rings, int lane, bool enabled);

/* Readable when a ring is a quarter full. No single record wakes us, or we would record that. */
int qp_rings_fd(const struct qp_rings *rings);
/* Makes that descriptor readable after this time too, until the next call. 0 is never. */
void qp_rings_wake_after(struct qp_rings *rings, uint64_t ns);
/* Hands over all that happened before the call. */
void qp_rings_drain(struct qp_rings *rings, qp_perf_handler *handler, void *data);
