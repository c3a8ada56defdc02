/*
 * Defines probes in tracefs. All entries are one tracepoint and all returns another, so thousands
 * of probes take no more descriptors, and no more of the kernel's slow closing, than one does.
 * A definition does nothing until a perf event is opened on it, and then only to that task.
 */
#pragma once
#include "runtime/recorder/perf/tracefs.h"
#include "runtime/recorder/probes/selection.h"

/* The fields of the two tracepoints; a return has the first three. */
enum {
	QP_UPROBE_INDEX,
	QP_UPROBE_STACK_POINTER,
	QP_UPROBE_ADDRESS, /* the function's */
	QP_UPROBE_RETURN_ADDRESS,
};

struct qp_uprobes {
	struct qp_tracepoint entry, exit;
	int control, lifeline;
	char **removals;
};

bool qp_uprobes_check(GError **error);
/* Call qp_uprobes_remove() even if it fails. */
bool qp_uprobes_define(struct qp_uprobes *uprobes, const GArray *probes, GError **error);
/*
 * Only once every perf event on them is closed. The kernel does not check that for a tracepoint
 * of several probes, and would go on to use what it has freed.
 */
void qp_uprobes_remove(struct qp_uprobes *uprobes);
