/* Finds qprof's other files from the running program, so that the tree can be moved. */
#pragma once

#define QP_DEFAULT_TRACE "qprof.data"

/* The caller frees the results. */
char *qp_path_in_bin(const char *name);
char *qp_path_in_lib(const char *name);
