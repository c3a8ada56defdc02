/*
 * Makes a name, or a line of them, fit a column. It loses its innermost arguments first, then its
 * scope, and its own name last. What is left is still a pattern for the function (name_match.h).
 */
#pragma once

/* Takes printable text. The caller frees the result. */
char *qp_cut_name(const char *text, unsigned room);
