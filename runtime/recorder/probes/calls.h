/*
 * Pairs the hits of probes into calls, and writes them as entries. A call is known by its stack
 * pointer, which is the same at its first instruction, at its tail calls and at its return. A hit
 * further out on the stack shows that the call was left, and it ends as incomplete.
 */
#pragma once
#include "runtime/recorder/probes/probe.h"
#include "runtime/recorder/stacks/stack_writer.h"

struct qp_probe_hit {
	const struct qp_perf_record *record;
	const struct qp_probe_site *site;
	uint64_t address, stack_pointer, return_address;
};

struct qp_probed_calls {
	struct qp_address_spaces *spaces;
	struct qp_stack_writer writer;
	GHashTable *threads, *suspended_fibers;
	uint64_t last_fiber;
	struct qp_unwound unwound;
	bool adds_callers, warned_of_depth;
};

void qp_probed_calls_init(struct qp_probed_calls *calls, struct qp_address_spaces *spaces);
void qp_probed_calls_deinit(struct qp_probed_calls *calls);

/* A hit with a copy of the stack. It comes just before the entry that it belongs to. */
void qp_probed_calls_take_backtrace(struct qp_probed_calls *calls, const struct qp_probe_hit *hit);
void qp_probed_calls_take_site(struct qp_probed_calls *calls, const struct qp_probe_hit *hit);
void qp_probed_calls_take_return_probe(struct qp_probed_calls *calls,
				       const struct qp_probe_hit *hit);

/* The record's thread has ended, or runs another program. */
void qp_probed_calls_end_thread(struct qp_probed_calls *calls, const struct qp_perf_record *record);
/* Forgets every thread's open calls. `kind` is QP_ENTRY_STOP or QP_ENTRY_GAP. */
void qp_probed_calls_interrupt(struct qp_probed_calls *calls, enum qp_entry_kind kind,
			       uint64_t time_ns);
