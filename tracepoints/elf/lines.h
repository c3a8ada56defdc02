/* Source lines and inlined functions from one file's DWARF. */
#pragma once
#include "tracepoints/elf/binary.h"

struct qp_lines;

struct qp_source_line {
	const char *file; /* valid UTF-8; lasts as long as the qp_lines */
	uint32_t line;
};

/* NULL if the file has no debug information. The binary must outlive the result. */
struct qp_lines *qp_lines_create(const struct qp_binary *binary);
void qp_lines_destroy(struct qp_lines *lines); /* accepts NULL */

/* The line that the instruction at the offset came from. */
bool qp_lines_at(struct qp_lines *lines, uint64_t offset, struct qp_source_line *ret);
/* The line that defines the function starting at the offset. */
bool qp_lines_definition(struct qp_lines *lines, uint64_t offset, struct qp_source_line *ret);

struct qp_inlined_function {
	const char *symbol; /* mangled, if it has such a name; lasts as long as the qp_lines */
	struct qp_source_line definition;
};

/* Appends a struct qp_inlined_function for each that holds the instruction, outermost first. */
void qp_lines_inlined_at(struct qp_lines *lines, uint64_t offset, GArray *inlined);
