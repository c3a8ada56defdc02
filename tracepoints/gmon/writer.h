/* Writes a gmon file, with no allocation. Records may come in any order, and may repeat. */
#pragma once
#include <stddef.h>

#include "tracepoints/gmon/format.h"

struct qp_gmon_writer {
	void (*write)(void *data, const void *bytes, size_t size);
	void *data;
	uint32_t rate; /* of samples, in a second */
	/* gprof counts only the calls that a function of the program made: it takes this one. */
	uint64_t outside;
};

void qp_gmon_begin(const struct qp_gmon_writer *writer);
void qp_gmon_add_note(const struct qp_gmon_writer *writer, struct qp_gmon_note note,
		      const char *text);
/* `from` is 0 if the caller is not known. */
void qp_gmon_add_calls(const struct qp_gmon_writer *writer, uint64_t from, uint64_t to,
		       uint64_t calls);
void qp_gmon_add_samples(const struct qp_gmon_writer *writer, uint64_t address, uint64_t samples);
