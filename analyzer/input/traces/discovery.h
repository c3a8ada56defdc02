/* Finds the CTF traces below a folder, as babeltrace2 does. */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "common/error.h"

/* Adds each folder that has a `metadata` file to `found`, once. Fails if there is none. */
bool qp_discover_traces(const char *folder, GPtrArray *found, GError **error);

/* Snapshots and rotated chunks of one trace go together: an array of arrays of folders. */
GPtrArray *qp_group_traces(const bt_component_class_source *ctf, const GPtrArray *folders);

/* The paths in a folder, in order. Empty if it cannot be read. */
GPtrArray *qp_list_folder(const char *folder, GError **error);
