/*
 * Reads a QPROF_FILE and its spool: the chunks and the ends of the processes, in order of time.
 * A block that is there in several copies is given once. The program may still be writing.
 */
#pragma once
#include "common/error.h"
#include "tracepoints/packed/blocks.h"

struct qp_ptrace_file;

struct qp_ptrace_item {
	enum {
		QP_PTRACE_BATCH,
		QP_PTRACE_PROCESS,
		QP_PTRACE_DAMAGE,
		QP_PTRACE_DEFINITIONS,
	} kind;
	uint64_t time_ns; /* on CLOCK_MONOTONIC */
	struct qp_batch_header header;
	struct qp_process_block process;
	/* Packed bytes, or what is damaged. Valid until the file is next read. */
	const char *text;
	size_t size;
};

bool qp_ptrace_file_is_one(const char *path);
struct qp_ptrace_file *qp_ptrace_file_open(const char *path, GError **error);
void qp_ptrace_file_close(struct qp_ptrace_file *file); /* accepts NULL */

const struct qp_file_header *qp_ptrace_file_header(const struct qp_ptrace_file *file);
size_t qp_ptrace_file_count(const struct qp_ptrace_file *file);
struct qp_ptrace_item qp_ptrace_file_read(struct qp_ptrace_file *file, size_t index);
