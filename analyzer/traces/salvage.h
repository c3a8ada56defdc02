/*
 * babeltrace2 refuses a whole trace for one bad packet, or hangs or aborts on it. So it is given
 * a copy that it accepts: a temporary folder with links to the sound files, and what is sound of
 * the others.
 */
#pragma once
#include "common/error.h"

/* Whether the packets of the trace's files are whole, as far as their layout is known. */
bool qp_trace_looks_sound(const char *folder);

/* Returns the copy's name, and adds a sentence for each damaged file to `findings`. */
char *qp_salvage_trace(const char *folder, GPtrArray *findings, GError **error);
/* Deletes such a folder and frees its name. */
void qp_salvage_remove(void *copy);
/* Deletes every such folder, for a process that is about to die. Safe in a signal handler. */
void qp_salvage_remove_all(void);
