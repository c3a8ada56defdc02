/* The payload of a qprof_perf:* event. */
#pragma once
#include <stdint.h>

/* Raised when an older reader would misread a batch. */
#define QP_PERF_FORMAT 1

struct qp_perf_batch_event {
	uint64_t pid_ns;   /* the PID namespace that the entries' ids belong to */
	uint32_t checksum; /* qp_packed_checksum() of the entries, with `pid_ns` as the seed */
	const char *entries;
};
