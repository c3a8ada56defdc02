/* Which functions a list of --probe patterns means, and how the returns of each will be seen. */
#pragma once
#include "runtime/recorder/probes/probe.h"
#include "runtime/recorder/source.h"

#define QP_MAX_PROBES 10000

struct qp_probe_options {
	char **patterns; /* GLOB, GLOB@LIBRARY or GLOB@PATH */
	gboolean backtrace, unsafe;
	bool has_hooks, is_sampled; /* what else is in the recording */
};

/*
 * Of struct qp_probe, and never empty. It warns of the matches that it leaves out. `files` are the
 * program's, and it adds those that a pattern names by path.
 */
GPtrArray *qp_probes_select(const struct qp_probe_options *options, GPtrArray *files,
			    struct qp_code_files *opener, GError **error);
