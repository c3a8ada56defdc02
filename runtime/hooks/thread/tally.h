/* A thread's count of the calls that the overhead budget may drop. calls/budget.c judges it. */
#pragma once
#include <stdint.h>

#define QP_TALLY_BUCKETS 512
#define QP_TALLY_PROBES 8
#define QP_TALLY_MOST_CHOSEN 64

struct qp_tally_entry {
	uintptr_t function;
	uint64_t calls, ticks;
};

struct qp_tally {
	int32_t calls_to_review; /* the general way reviews the budget once this runs out */
	int32_t calls_a_review;
	uint32_t epoch; /* of the drops that it goes with */
	int64_t credit_ns;
	uint64_t cpu_ns; /* the thread's, at the last review */
	uint64_t window_ns,
		window_cost_ns; /* running time that the entries cover, and the hooks' */
	/* Each is dropped at its next call, when its binary is sure to be loaded. */
	uint32_t chosen_count;
	struct qp_tally_entry chosen[QP_TALLY_MOST_CHOSEN];
	/* Probing runs on past the last bucket. A function that finds no room is not counted. */
	struct qp_tally_entry entries[QP_TALLY_BUCKETS + QP_TALLY_PROBES];
};

static inline void qp_tally_add(struct qp_tally *tally, uintptr_t function, uint64_t ticks)
{
	struct qp_tally_entry *entry = &tally->entries[function / 16 % QP_TALLY_BUCKETS];
	const struct qp_tally_entry *end = entry + QP_TALLY_PROBES;
	tally->calls_to_review--;
	while (entry->function != function && entry->function)
		if (++entry == end)
			return;
	entry->function = function;
	entry->calls++;
	entry->ticks += ticks;
}
