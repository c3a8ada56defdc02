/* Enough of C++ demangling to match patterns, with no allocation and no recursion. */
#pragma once
#include <stddef.h>

#include "tracepoints/symbols/name_match.h"

#define QP_QUALIFIED_NAME_SIZE 256

/*
 * Writes "ns::Class::method" for a mangled symbol, without template arguments or parameters, and
 * with the mark of a coroutine's part. Writes "" for any other symbol.
 */
void qp_qualified_name(struct qp_text symbol, char name[static QP_QUALIFIED_NAME_SIZE]);

/* What patterns see of a function of which only the symbol is known. The result borrows `name`. */
static inline struct qp_named qp_named_symbol(struct qp_text symbol,
					      char name[static QP_QUALIFIED_NAME_SIZE])
{
	qp_qualified_name(symbol, name);
	return (struct qp_named){ .symbol = symbol, .name = qp_text_of(name) };
}
