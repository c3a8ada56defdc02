/* babeltrace2 refuses a whole trace for one bad packet. This makes a copy that it accepts. */
#pragma once
#include "common/error.h"

/*
 * Returns a temporary folder with links to the sound files of an LTTng trace, and copies of the
 * others without their bad packets. Adds a sentence for each of those to `findings`.
 */
char *qp_salvage_trace(const char *folder, GPtrArray *findings, GError **error);
/* Deletes such a folder and frees its name. */
void qp_salvage_remove(void *copy);
