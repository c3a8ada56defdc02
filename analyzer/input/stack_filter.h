/*
 * The --include, --exclude and --max-depth that a batch of stacks was recorded with. The recorder
 * has judged the functions that it saw. This judges the inlined ones, which only a reader knows.
 */
#pragma once
#include "analyzer/symbols/symbolizer.h"
#include "tracepoints/perf/entries.h"

/* Zero it to begin with no filter. */
struct qp_stack_filter {
	GString *lists[QP_FILTER_LISTS]; /* NULL if empty */
	uint64_t max_depth;              /* 0: none */
	GHashTable *verdicts;            /* a function to whether it is hidden */
};

void qp_stack_filter_deinit(struct qp_stack_filter *filter);

/* Takes a QP_ENTRY_FILTER. False if it makes no sense. */
bool qp_stack_filter_add(struct qp_stack_filter *filter, const struct qp_entry *entry);
bool qp_stack_filter_hides(struct qp_stack_filter *filter, struct qp_symbolizer *symbolizer,
			   struct qp_function *function);
