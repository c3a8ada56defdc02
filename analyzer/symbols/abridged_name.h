/*
 * One demangled name, of which only a part is shown. That part only grows, and its brackets always
 * come in pairs. It starts as the last two names of the scope, with "<…>" and no parameters.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct qp_abridged_name;

/* Borrows `whole`. */
struct qp_abridged_name *qp_abridged_name_create(const char *whole);
void qp_abridged_name_destroy(struct qp_abridged_name *name);

const char *qp_abridged_name_whole(struct qp_abridged_name *name);
/* All of the scope, with no arguments at all. */
const char *qp_abridged_name_path(struct qp_abridged_name *name);
/* What is shown. Valid until that grows. */
const char *qp_abridged_name_text(struct qp_abridged_name *name);

/* Shows one more enclosing scope, if there is one. */
bool qp_abridged_name_add_scope(struct qp_abridged_name *name);

enum qp_reveal {
	QP_REVEAL_ARGUMENT,   /* the argument at the offset, without its own arguments */
	QP_REVEAL_NAMESPACES, /* the same, with its namespaces */
	QP_REVEAL_ALL,        /* the whole name, as it is spelled */
};

/* Shows what lies at an offset of the whole name, or at its end. */
void qp_abridged_name_reveal(struct qp_abridged_name *name, size_t offset, enum qp_reveal how);
