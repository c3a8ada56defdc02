/*
 * The stacks of events. It unwinds those that come as copies, and teaches them to the programs,
 * which from then on send only a checksum. It keeps the address spaces of the followed processes.
 */
#pragma once
#include "runtime/recorder/bpf/queue.h"
#include "runtime/recorder/stacks/stack_writer.h"

/* Where a stack is written. */
enum qp_bpf_stack_use {
	QP_BPF_FOR_SCHEDULER,
	QP_BPF_FOR_SAMPLES,
	QP_BPF_STACK_USES
};

struct qp_bpf_stack;

struct qp_bpf_stacks {
	struct qp_address_spaces spaces;

	/* The rest is private. */
	struct qp_bpf_programs *programs;
	GHashTable *by_checksum;
	GPtrArray *evicted, *evicted_earlier;
	struct qp_bpf_stack *passing; /* the last one that was not worth teaching */
	uint64_t version;             /* changes with the mappings and the filter */
	unsigned next_way;
	bool lost_mappings;
};

void qp_bpf_stacks_init(struct qp_bpf_stacks *stacks, struct qp_bpf_programs *programs);
void qp_bpf_stacks_deinit(struct qp_bpf_stacks *stacks);

/* Takes the record of any process, and returns whether it is of a followed one. */
bool qp_bpf_stacks_update(struct qp_bpf_stacks *stacks, const struct qp_perf_record *record);
void qp_bpf_stacks_end_drain(struct qp_bpf_stacks *stacks);

/*
 * NULL if the event has none; else valid until the next call. The item's record must have the
 * thread's ids in our namespace.
 */
struct qp_bpf_stack *qp_bpf_stacks_find(struct qp_bpf_stacks *stacks,
					const struct qp_bpf_item *item);
/* Defines its frames in the writer's batch. Returns the innermost, or 0, and adds to `flags`. */
uint64_t qp_bpf_stacks_write(struct qp_bpf_stacks *stacks, struct qp_bpf_stack *stack,
			     enum qp_bpf_stack_use use, struct qp_stack_writer *writer,
			     const struct qp_perf_record *record, uint64_t *flags);
