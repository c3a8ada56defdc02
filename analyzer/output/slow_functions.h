/* The functions whose tails cost most, and the question to ask about each. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/query/slow_functions.h"

/* `command` is how a question about this trace begins: "qprof why TRACE". */
void qp_slow_functions_print(const struct qp_output *output, const GArray *functions,
			     const char *command);
/* One word for a shell. The caller frees it. */
char *qp_shell_word(const char *text);
