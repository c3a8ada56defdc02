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

/* Returns NULL if babeltrace2 accepts the copy, or else why not, which the caller frees. */
typedef char *(*qp_try_copy)(void *data, const char *copy);
/*
 * For damage that only babeltrace2 sees: adds the streams of the copy of `folder` one by one, and
 * leaves out those that are refused. Returns whether any is left.
 */
bool qp_salvage_drop_refused(const char *copy, const char *folder, qp_try_copy try, void *data,
			     GPtrArray *findings);

/* Deletes a copy and frees its name. */
void qp_salvage_remove(void *copy);
