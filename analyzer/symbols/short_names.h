/*
 * Short forms of a set of demangled names, such as "Cache<…>::flush". Each begins as the function's
 * own name and its innermost scope, and gains only the scopes and arguments that tell it from the
 * others. Every short name is a pattern that matches its whole name (see name_match.h).
 */
#pragma once

struct qp_short_names;

struct qp_short_names *qp_short_names_create(void);
void qp_short_names_destroy(struct qp_short_names *names);

/* Copies the name. The others' short forms may grow by it. */
void qp_short_names_add(struct qp_short_names *names, const char *name);
/* A name that was not added is told from no other. The caller frees the result. */
char *qp_short_names_find(struct qp_short_names *names, const char *name);
