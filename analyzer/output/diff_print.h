/* Prints a comparison of two profiles, and the verdict of its gate. */
#pragma once
#include "analyzer/output/table.h"
#include "analyzer/query/diff.h"

/* Only text leaves out noise, and rows past a `limit` that is not 0. */
void qp_diff_print(const struct qp_diff *diff, enum qp_format format, bool shows_noise,
		   size_t limit, FILE *out);

/* Names each function that fails on standard error. It also fails if it had nothing to judge. */
bool qp_diff_check_gate(const struct qp_diff *diff, GError **error);
