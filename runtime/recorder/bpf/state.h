/* The state of the source `bpf`, shared by the files of this folder. */
#pragma once
#include "runtime/recorder/bpf/stacks.h"
#include "runtime/recorder/perf/threads.h"

struct qp_bpf_source {
	struct qp_source source;
	struct qp_bpf_programs *programs;
	struct qp_bpf_queue *queue;
	struct qp_bpf_stacks stacks;
	struct qp_known_threads threads;
	struct qp_stack_writer writer;
	uint32_t stack_bytes;
	bool paused;

	/* With --sample. */
	bool takes_samples;
	struct qp_stack_writer samples;
	bool sleepers_are_unseen; /* they fell asleep before we looked */
	uint64_t dropped_stacks;  /* and not yet counted in the trace */
};

/* entries.c: turns one event into entries. `data` is the source. */
void qp_bpf_handle(struct qp_bpf_item *item, void *data);
