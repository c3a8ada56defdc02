/* How a function's symbols are shown to users, and whether what they type means it. */
#pragma once
#include "analyzer/model/functions.h"
#include "analyzer/symbols/short_names.h"
#include "tracepoints/elf/demangle.h"

/* Makes the others' short names differ from this function's, which has its name. */
void qp_short_names_add_function(struct qp_short_names *names, const struct qp_function *function);

/*
 * "Cache<…>::flush" for a function that has its name. A lambda or a coroutine also gets its origin,
 * a callback is named for what it calls, and a block keeps its words. The caller frees it.
 */
char *qp_short_name(struct qp_short_names *others, const struct qp_function *function);

/* What tells namesakes apart: " [FILE:LINE]", " [BINARY+OFFSET]" or " [block]". Caller frees. */
char *qp_origin_mark(const struct qp_function *function);
/* The second of those, for functions that share even their line. */
char *qp_offset_mark(const struct qp_function *function);

/* Whether a pattern (see name_match.h) names any of the functions at its address. */
bool qp_function_matches(const struct qp_function *function, const char *pattern);
/* Whether it is a callback that all of the words fit, as "Lidar timer" or "/scan" may. */
bool qp_callback_matches(const struct qp_function *callback, const char *words);
/* Whether `cut` is what a narrow terminal has left of a label. */
bool qp_is_cut_from(const char *cut, const char *label);
