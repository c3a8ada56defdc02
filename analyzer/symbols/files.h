/* Finds a recorded module's binary and debug file on this machine, and only the right ones. */
#pragma once
#include "analyzer/model/functions.h"
#include "tracepoints/elf/binary.h"

struct qp_module_files {
	struct qp_binary *binary, *debug; /* owned; either may be NULL */
	/* False if the recording has no build ID to compare: the binary may have been rebuilt. */
	bool verified;
	/* Interned: why a function that these files do not name has no name, and the remedy. */
	const char *reason;
};

/* `sysroot` may be NULL. Uses the network only if DEBUGINFOD_URLS is set. */
void qp_module_files_init(struct qp_module_files *files, const struct qp_module *module,
			  const char *sysroot);
void qp_module_files_deinit(struct qp_module_files *files);
