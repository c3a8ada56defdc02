/* The shared filters, from the words that the command line and the components are given. */
#pragma once
#include "analyzer/model/model.h"
#include "common/error.h"

/* All zeroes selects everything. Each word may be NULL. */
bool qp_selection_add_ids(const GArray **ids, const char *option, const char *list, GError **error);
/* A duration from the trace's start, or a whole number of nanoseconds since the epoch. */
bool qp_selection_set_range(struct qp_selection *selection, const char *begin, const char *end,
			    GError **error);
void qp_selection_clear(struct qp_selection *selection);
