/*
 * Defines probes in tracefs. All probes of a kind are one tracepoint, so thousands of them take no
 * more descriptors, and no more of the kernel's slow closing, than one does.
 * A definition does nothing until a perf event is opened on it, and then only to that task.
 */
#pragma once
#include "runtime/recorder/perf/tracefs.h"
#include "runtime/recorder/probes/probe.h"

/* In the order in which to open them, so that no entry lacks its return. */
enum qp_uprobe_event {
	QP_UPROBE_EXIT, /* the kernel's return probes */
	QP_UPROBE_SITE, /* any instruction that starts no probed function */
	QP_UPROBE_ENTRY,
	QP_UPROBE_EVENTS
};

/* Their fields. Only an entry has the last. */
enum {
	QP_UPROBE_INDEX, /* of the site */
	QP_UPROBE_STACK_POINTER,
	QP_UPROBE_ADDRESS, /* the site's */
	QP_UPROBE_RETURN_ADDRESS,
};

struct qp_uprobes {
	struct qp_tracepoint events[QP_UPROBE_EVENTS]; /* with id 0 if no site needs it */
	int control, lifeline;
	char **removals;
};

bool qp_uprobes_check(GError **error);
/* Call qp_uprobes_remove() even if it fails. */
bool qp_uprobes_define(struct qp_uprobes *uprobes, const GPtrArray *sites, GError **error);
/*
 * Only once every perf event on them is closed. The kernel does not check that for a tracepoint
 * of several probes, and would go on to use what it has freed.
 */
void qp_uprobes_remove(struct qp_uprobes *uprobes);
