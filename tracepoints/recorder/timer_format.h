/* The payload of qprof_timer:stretch. */
#pragma once
#include <stdint.h>

#define QP_STRETCH_VERSION 1

/* A thread's time between two looks at /proc. The order of its states within it is not known. */
struct qp_stretch {
	int32_t pid, tid;
	uint64_t pid_ns;
	const char *name;
	uint64_t begin_ns; /* CLOCK_MONOTONIC */
	uint64_t running_ns, ready_ns, blocked_ns;
};
