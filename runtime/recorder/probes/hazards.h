/*
 * What a probe would break. A probe on an instruction changes nothing that the program can see.
 * The kernel's return probe replaces the return address on the stack, which an unwinder cannot
 * pass and a switch of stacks confuses, so it is used only where there is no sign of either.
 */
#pragma once
#include "runtime/recorder/probes/probe.h"

/* Why this function cannot be probed, in words that follow "they"; NULL if it can. */
const char *qp_probe_obstacle(const struct qp_probe *probe);

struct qp_hazards {
	const struct qp_code_file *program; /* or NULL */
	GPtrArray *files;                   /* those that may unwind, walk or switch stacks */
};

/* `files` are the program's, itself first. */
void qp_hazards_init(struct qp_hazards *hazards, const GPtrArray *files);
void qp_hazards_deinit(struct qp_hazards *hazards);

/* Whether such a file is the program, holds the function, or calls it. */
bool qp_hazards_concern(const struct qp_hazards *hazards, const struct qp_probe *probe);
