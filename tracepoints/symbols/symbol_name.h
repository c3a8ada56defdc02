/*
 * What a symbol's spelling says about its function. Nothing here allocates.
 *
 * The *names* of an address are its symbols as a recording holds them: one for each function that
 * the linker folded there, with QP_NAME_SEPARATOR between them.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define QP_NAME_SEPARATOR " | "
/* Ends a list of names that was too long to record whole. */
#define QP_MORE_NAMES "..."
/* No compiler writes this suffix. It marks the symbol that runs only a coroutine's first leg. */
#define QP_FIRST_LEG_SUFFIX ".ramp"

/* Part of a string. */
struct qp_text {
	const char *at;
	size_t length;
};

struct qp_text qp_text_of(const char *string);
bool qp_text_equals(struct qp_text a, struct qp_text b);

static inline const char *qp_text_end(struct qp_text text)
{
	return text.at + text.length;
}

/* Takes the first of `*names`, and leaves the rest there, or NULL after the last. */
struct qp_text qp_take_name(const char **names);

/*
 * The symbol without what a compiler appends to a clone or a part of a function: "parse" for
 * "parse.constprop.0", "parse.cold" and "parse.avx2". A mangled symbol stays mangled.
 */
struct qp_text qp_source_name(struct qp_text symbol);

/* A compiler splits a C++20 coroutine into several functions. None of them spans a whole call. */
enum qp_coroutine_part {
	QP_NO_COROUTINE,
	QP_COROUTINE_FIRST_LEG, /* from the call to the first suspension */
	QP_COROUTINE_LEG,       /* from a resumption to the next suspension */
	QP_COROUTINE_CLEANUP,
};

/* If the symbol is such a part, sets `*coroutine` to the symbol by which the coroutine is called.
 */
enum qp_coroutine_part qp_coroutine_part(struct qp_text symbol, struct qp_text *coroutine);

#define QP_COROUTINE_MARK " [coroutine "
/* What follows such a part's name, as " [coroutine leg]" does; "" for no part. */
const char *qp_coroutine_mark(enum qp_coroutine_part part);
