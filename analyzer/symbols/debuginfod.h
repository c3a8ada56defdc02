/* Debug files from the servers that DEBUGINFOD_URLS names. Without it, nothing is fetched. */
#pragma once
#include "tracepoints/elf/binary.h"

/* NULL if no server has a file of that build ID, which may be NULL. */
struct qp_binary *qp_debuginfod_open(const char *build_id);
