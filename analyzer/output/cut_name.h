/*
 * Makes a name, or a line of them, fit a column. It loses its innermost arguments first, then its
 * scope, and its own name last. What is left is still a pattern for the function (name_match.h).
 */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* These take printable text, and the caller frees their results. */
char *qp_cut_name(const char *text, unsigned room);
/* Only the first step, which may leave the name too wide. */
char *qp_cut_arguments(const char *text, unsigned room);
/* A column of names. Those that would read alike show the place where they differ instead. */
char **qp_cut_names(char *const *names, guint count, unsigned room);
/* For each name, whether a different one has the same cut. */
bool *qp_find_confused_cuts(char *const *names, char *const *cuts, guint count);

/* The " [...]" with which the name ends, or NULL. */
const char *qp_last_mark(const char *name);
