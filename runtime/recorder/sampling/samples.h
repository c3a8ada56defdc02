/* Writes stacks as samples, whichever source took them. */
#pragma once
#include "runtime/recorder/stacks/stack_writer.h"

/* Unwinds a thread's stack and adds it as a sample, with its enum qp_entry_flags. */
void qp_samples_add(struct qp_stack_writer *writer, struct qp_address_spaces *spaces,
		    const struct qp_perf_record *record, const struct qp_thread_snapshot *snapshot,
		    uint64_t flags);
/* Looks at sleeping threads from outside. With `most`, each turn takes its share of them. */
void qp_samples_add_sleepers(struct qp_stack_writer *writer, struct qp_address_spaces *spaces,
			     uint32_t stack_bytes, unsigned turn, size_t most);

/* The steps of qp_samples_add(), for a stack that is unwound already. */
void qp_samples_explain_stand_ins(const struct qp_unwound *unwound, struct qp_code_files *files);
void qp_samples_apply_filter(struct qp_unwound *unwound, struct qp_code_files *files);
uint64_t qp_samples_flags_of_cut(enum qp_cut cut);
