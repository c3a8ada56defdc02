/* Saves what a relay daemon has stored, even while it writes. */
#pragma once
#include "common/trace_folder.h"

/* Makes a recording's folder at `path` from the traces below `relayed`. */
bool qp_copy_relayed(const char *relayed, const char *path, enum qp_trace_content content,
		     GError **error);
