/*
 * Compares what a pattern may have beyond a function's scope and name: template arguments,
 * parameters, " [FILE:LINE]" and " [BINARY+OFFSET]". That takes the demangler and debug
 * information, which the hooks lack, so the recorder judges such patterns for them.
 */
#pragma once
#include "tracepoints/elf/lines.h"
#include "tracepoints/symbols/name_match.h"
#include "tracepoints/symbols/patterns.h"

bool qp_patterns_have_details(struct qp_patterns patterns);

struct qp_function_place {
	uint64_t key; /* of its binary */
	const char *path;
	uint64_t offset;
	const struct qp_source_line *definition; /* NULL: it is looked up by the offset */
};

/* A qp_details_matcher, whose data is a struct qp_function_place. */
bool qp_pattern_details_match(struct qp_text pattern, const struct qp_named *named, void *place);
/* Compares both the name and the details. */
bool qp_symbol_matches(struct qp_text pattern, const char *symbol, struct qp_function_place place);

/* NULL if the binary is gone or has no debug information. It lasts as long as the recorder. */
struct qp_lines *qp_borrow_lines_of(uint64_t key, const char *path);
