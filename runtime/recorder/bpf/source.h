/*
 * The scheduler source `bpf`. It has the switches, wake-ups and interrupts of the whole machine.
 * Of the processes that it follows, and all that they start, it also has page faults, long system
 * calls, and the user stack at each of those, at each switch out and at each wake-up that they do.
 */
#pragma once
#include "runtime/recorder/source.h"

/* Quick. The error names what is missing. */
bool qp_bpf_source_check(GError **error);
/* Slow. Only loading the programs shows whether the kernel takes them. */
bool qp_bpf_source_try(GError **error);

/* Begins the slow part, which goes on while LTTng starts. Nothing is recorded yet. */
struct qp_source *qp_bpf_source_create(GError **error);
/* Once the LTTng session runs, and before any drain. With --sample, it takes the samples too. */
bool qp_bpf_source_start(struct qp_source *source, const struct qp_source_target *target,
			 GError **error);
