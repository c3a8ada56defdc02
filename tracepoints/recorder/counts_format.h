/* The payload of qprof_counts:added. */
#pragma once
#include <stdint.h>

#define QP_ADDED_COUNTS_VERSION 1

struct qp_counted_function {
	uint64_t module; /* its key, or 0 */
	uint64_t offset, address;
};

struct qp_added_counts {
	int32_t pid;
	uint64_t pid_ns;
	struct qp_counted_function function, caller; /* the caller's address is 0 if not known */
	uint64_t calls, samples, running_ns;
};
