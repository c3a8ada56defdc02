/* An explanation in sentences. The caller frees each text and unrefs each list. */
#pragma once
#include "analyzer/output/short_stacks.h"
#include "analyzer/output/why.h"
#include "common/numbers.h"

/* "logger (274) was kept off CPU 0 by telemetry (275)" */
char *qp_link_text(const struct qp_link *link);
/* "preempted by telemetry (275) in compress_frame" */
char *qp_cause_text(struct qp_symbolizer *symbolizer, const struct qp_cause *cause);

/* " (read, irq 25 nvme0q1)", the number of page faults, the limit, or that it is an estimate. */
void qp_append_blame_details(GString *text, const struct qp_blame *blame, struct qp_faults faults);
/* The same as members of a cause or a wait, with both sides of a preemption. */
void qp_json_add_blame_details(json_t *object, const struct qp_blame *blame,
			       struct qp_faults faults);
/* "telemetry (SCHED_OTHER, nice 0) ran in place of logger (...)"; NULL unless that is known. */
char *qp_preemption_text(const struct qp_blame *blame);

/* The stack's names, after a "~" if it is a sample's. */
char *qp_marked_stack_text(struct qp_symbolizer *symbolizer, const struct qp_stack *stack,
			   bool estimated);

/* "logger in main > write_log", with the stack shortened as by qp_short_stack_text(). */
char *qp_place_text(const struct qp_short_stacks *stacks, const struct qp_thread *thread,
		    const struct qp_stack *stack, bool estimated, unsigned room);

/* The kind of cause that took longest, and its main culprits. NULL for a call of no length. */
char *qp_why_headline(const struct qp_why *why);
/* Of an explanation that has one. */
char *qp_inversion_text(const struct qp_explanation *explanation);
/* What was asked about, and the answer in short. */
GPtrArray *qp_why_summary(const struct qp_why *why);
/* A warning if much of the call is qprof's own time; else NULL. */
char *qp_why_overhead_warning(const struct qp_why *why);
/* What this trace could not tell, and how to get it. */
GPtrArray *qp_why_notes(const struct qp_why *why);
/* The part of that which concerns the ends of all waits; NULL if nothing is missing. */
const char *qp_missing_for_waits(const struct qp_facts *facts);

#define QP_ESTIMATED_STACKS                                                                        \
	"A stack marked ~ is an estimate: it is that of the thread's latest sample."

#define QP_MISSING_INTERRUPTS                                                                      \
	"The trace lacks the events that tell a thread that woke another from one that an "        \
	"interrupt happened to hit, so neither is blamed. Enable the kernel events "               \
	"'sched_waking', 'irq_*' and 'timer_hrtimer_expire_*', as 'qprof recipe' does, or use "    \
	"'qprof record'."
