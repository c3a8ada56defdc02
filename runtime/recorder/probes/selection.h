/* Which functions a list of --probe patterns means, and which of them are safe to probe. */
#pragma once
#include "runtime/recorder/stacks/address_spaces.h"

#define QP_MAX_PROBES 10000

struct qp_probe {
	struct qp_code_file *file;
	uint64_t offset, in_file;
	const char *name; /* valid as long as the file */
};

struct qp_probe_options {
	char **patterns; /* GLOB, GLOB@LIBRARY or GLOB@PATH */
	gboolean backtrace, unsafe;
};

/* Of struct qp_probe, and never empty. It warns of the matches that it leaves out. */
GArray *qp_probes_select(const struct qp_probe_options *options, struct qp_address_spaces *spaces,
			 const struct qp_source_target *target, GError **error);
