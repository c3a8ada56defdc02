/* The contents of a gmon file: libc's, or qprof's with its notes. */
#pragma once
#include "analyzer/model/times.h"
#include "common/error.h"
#include "tracepoints/gmon/format.h"

struct qp_gmon_module {
	uint64_t number, key, bias;
	char *build_id, *path;
};

/* Calls from one address to another, or samples at `to`. */
struct qp_gmon_count {
	uint64_t from, to;
	uint64_t calls, samples, ns;
};

struct qp_gmon_file {
	GArray *counts, *modules;
	bool is_cut; /* what came after these could not be read */

	/* From the notes; else 0. */
	char *program;
	int32_t pid;
	uint64_t duration_ns, outside, lost;
	enum qp_state state;
	bool is_early;
};

bool qp_gmon_file_parse(struct qp_gmon_file *file, const uint8_t *bytes, size_t size,
			GError **error);
void qp_gmon_file_clear(struct qp_gmon_file *file); /* also after a failure */
typedef struct qp_gmon_file qp_gmon_file;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_gmon_file, qp_gmon_file_clear)
