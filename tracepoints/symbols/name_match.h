/*
 * The one matcher of what a user types for a function, while recording and while reading. It takes
 * any tail of the scope, with or without arguments and marks, and so every name that qprof prints.
 * It allocates nothing, does not recurse, and is safe in a signal handler.
 */
#pragma once
#include "tracepoints/symbols/symbol_name.h"

#define QP_BLOCK_MARK " [block]"

/* A block, or one of the functions at an address. What does not apply is empty. */
struct qp_named {
	struct qp_text label;  /* of a block */
	struct qp_text symbol; /* mangled, or a C function's */
	struct qp_text name;   /* demangled */
	struct qp_text path;   /* of the function's binary */
	/*
	 * The name is whole, with all its marks. If not, as in the hooks, a pattern's arguments
	 * and origin are not compared.
	 */
	bool is_whole;
};

bool qp_name_matches(struct qp_text pattern, const struct qp_named *named);

/* Compares bytes alone. `*` and "…" stand for any number, and `?` for one. */
bool qp_text_matches(struct qp_text pattern, struct qp_text text);

/*
 * Takes the first pattern of a list, and leaves the rest there. A comma separates two, unless it
 * is a part of a C++ name.
 */
struct qp_text qp_take_pattern(struct qp_text *list);
