/*
 * Tells how much of a wait was spent ready to run, where no wake-ups are recorded. The kernel sums
 * each thread's time in run queues, and /proc has the sum. What a reading adds to the one before,
 * less the preemptions, which are seen exactly, is shared among the waits that ended in between.
 * Where there is no reading, the end of the wait is unknown from when it was last seen asleep.
 */
#pragma once
#include "runtime/recorder/perf/rings.h"

/* The last part of the wait that a switch-in ends. At most one of the two is not 0. */
struct qp_wait_end {
	uint64_t ready_ns, unknown_ns;
};

/* A record of a switch, a fork, an exit, a new name or a loss, kept until its wait is measured. */
struct qp_held_record {
	struct qp_perf_record record;
	uint64_t body[4];
	struct qp_wait_end wait_end;
	bool is_measured;
};

struct qp_run_delays;

/* Call it once the events are open. It takes the first readings of the process, unless that is 0.
 */
struct qp_run_delays *qp_run_delays_create(pid_t pid);
void qp_run_delays_destroy(struct qp_run_delays *delays);

/*
 * Hands over the rings' records in order, and at least all that came before the call. Returns how
 * soon to call it again for the best figures, or 0 if there is no hurry.
 */
uint64_t qp_run_delays_drain(struct qp_run_delays *delays, struct qp_rings *rings,
			     void (*handler)(const struct qp_held_record *held, void *data),
			     void *data);
