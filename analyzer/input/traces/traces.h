/* Reads stored traces into models. */
#pragma once
#include "analyzer/input/input.h"
#include "analyzer/symbols/symbolizer.h"

struct qp_traces_request {
	const char *const *paths; /* folders and files, up to a NULL */
	/* Hosts may be read on several threads at once. Otherwise, one after the other. */
	bool parallel;
	bool show_progress; /* on standard error, if it is a terminal and the work is long */
	/* For the kinds of file below. */
	struct qp_symbolizer *symbolizer;
	const char *program; /* that wrote them, or NULL */
};

/*
 * Feeds the input and finishes it. What is damaged is left out, with a note in its model;
 * it fails only if nothing can be read.
 */
bool qp_traces_read(const struct qp_traces_request *request, struct qp_input *input,
		    GError **error);

/* A kind of file that holds figures, not events. */
struct qp_file_kind {
	bool (*recognizes)(const char *path);
	bool (*read)(const char *path, const struct qp_traces_request *request,
		     struct qp_input *input, GError **error);
};

#define QP_FILE_KIND(kind) QP_REGISTER(qp_file_kinds, kind)
