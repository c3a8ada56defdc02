/* Prints how samples divide the self time of recorded functions. */
#pragma once
#include "analyzer/output/view.h"

/* A second table in text, or the JSON member "self_split". With no such samples, nothing. */
void qp_self_split_print(const struct qp_output *output);
