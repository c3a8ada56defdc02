/*
 * Tells the files of a recording from all others. Whatever moves, removes or overwrites a file
 * asks here first, and a file that is not known to be qprof's or LTTng's is the user's.
 */
#pragma once
#include <stdint.h>

#include "common/error.h"

#define QP_CTF_STREAM_MAGIC 0xc1fc1fc1
#define QP_CTF_METADATA_MAGIC 0x75d11d57
#define QP_CTF_INDEX_MAGIC 0xc1f1dcc1

/* The file that tells qprof's recordings from all other folders. */
#define QP_TRACE_MARKER ".qprof-recording"
/* A recording's subfolder for what a relay daemon receives. */
#define QP_TRACE_FOLDER_RELAYED "targets"

/* Whether it is a regular file that begins with these bytes. */
bool qp_file_begins_with(const char *path, const void *bytes, size_t size);
/* Whether it is the metadata, a stream or an index of a CTF trace, under whatever name. */
bool qp_is_ctf_file(const char *path);

/* The recording or CTF trace that a new entry at `path` would be in, or NULL. Free it. */
char *qp_find_enclosing_trace(const char *path);

/* What is in a recording's folder, at any depth. No link is followed. */
struct qp_trace_files {
	GPtrArray *own;     /* paths, each folder after its entries; without the marker */
	GPtrArray *streams; /* those of them that hold events; borrowed from `own` */
	char *foreign;      /* the first path that qprof did not write, or NULL */
};

struct qp_trace_files qp_trace_files_list(const char *recording);
void qp_trace_files_clear(struct qp_trace_files *files);
typedef struct qp_trace_files qp_trace_files;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_trace_files, qp_trace_files_clear)
