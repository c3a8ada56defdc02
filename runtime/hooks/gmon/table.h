/*
 * The calls and CPU time that a process has counted since its start. Under QCONN_PROFILER this is
 * a sealed memfd, which a recorder maps to read it. Entries are only ever added.
 */
#pragma once
#include <stdint.h>

#define QP_COUNTS_NAME "qprof-counts"
#define QP_COUNTS_MAGIC 0xc0f071f1U
#define QP_COUNTS_VERSION 1
#define QP_COUNTS_BUCKETS (1 << 16)
#define QP_COUNTS_ENTRIES (1 << 20)
#define QP_COUNTS_PERIOD_NS 1000000

/* Threads are spread over the other lanes, so that they seldom write to one cache line. */
#define QP_SAMPLE_LANE 0

enum qp_count_kind {
	QP_UNRECORDED,
	QP_RECORDED, /* a recorder was attached, and has these in its trace */
	QP_COUNT_KINDS
};

/* Calls from one place to another, or periods of the timer at `to`. Equal ones may exist. */
struct qp_count {
	_Alignas(64) uint64_t from, to;
	uint64_t counts[QP_COUNT_KINDS];
	uint32_t lane;
	uint32_t next; /* in the bucket; 0 ends it */
	/* Set at a dlclose(), after which the addresses may be another library's. */
	const void *from_module, *to_module;
	uint32_t is_unloaded; /* one of them is gone, and has not come back */
};

struct qp_counts {
	uint32_t magic, version;
	int32_t pid;
	uint32_t has_hooks; /* some calls came from -finstrument-functions */
	uint64_t start_ns;  /* CLOCK_MONOTONIC */
	uint64_t lost;
	uint32_t last; /* the last entry that was taken; the first is 1 */
	uint32_t buckets[QP_COUNTS_BUCKETS];
	struct qp_count entries[QP_COUNTS_ENTRIES];
};

static inline uint32_t qp_counts_last(const struct qp_counts *counts)
{
	uint32_t last = __atomic_load_n(&counts->last, __ATOMIC_ACQUIRE);
	return last < QP_COUNTS_ENTRIES ? last : QP_COUNTS_ENTRIES - 1;
}
