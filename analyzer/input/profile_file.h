/*
 * Reads a QPROF_FILE and its spool: the chunks and the ends of the processes, in order of time.
 * A block that is there in several copies is given once. The program may still be writing.
 */
#pragma once
#include "common/error.h"
#include "tracepoints/packed/blocks.h"

struct qp_profile_file;

struct qp_profile_item {
	enum {
		QP_PROFILE_ITEM_BATCH,
		QP_PROFILE_ITEM_PROCESS,
		QP_PROFILE_ITEM_DAMAGE,
		QP_PROFILE_ITEM_DEFINITIONS,
	} kind;
	uint64_t time_ns; /* on CLOCK_MONOTONIC */
	struct qp_batch_header header;
	struct qp_process_block process;
	/* Packed bytes, or what is damaged. Valid until the file is next read. */
	const char *text;
	size_t size;
};

bool qp_profile_file_is_one(const char *path);
struct qp_profile_file *qp_profile_file_open(const char *path, GError **error);
void qp_profile_file_close(struct qp_profile_file *file); /* accepts NULL */

const struct qp_file_header *qp_profile_file_header(const struct qp_profile_file *file);
size_t qp_profile_file_count(const struct qp_profile_file *file);
struct qp_profile_item qp_profile_file_read(struct qp_profile_file *file, size_t index);
