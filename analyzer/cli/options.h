/* The command line that the reading commands share. */
#pragma once
#include "analyzer/store/reader.h"

struct qp_reader_usage {
	const char *arguments; /* for the help; NULL: "[TRACE...]" */
	const char *summary;
	const GOptionEntry *options; /* the command's own; may be NULL */
	bool prints_no_table;        /* so it has neither the shared --format nor --limit */
};

bool qp_reader_parse(struct qp_reader *reader, const struct qp_reader_usage *usage, char **argv,
		     GError **error);

/* Fails if writing to the path, which may be NULL, would replace one of the traces. */
bool qp_reader_check_output(const struct qp_reader *reader, const char *path, GError **error);

/* An option's duration, which must not be 0. With no text, `ns` stays as it is. */
bool qp_option_length(const char *option, const char *text, uint64_t *ns, GError **error);

#define QP_ALL_THREADS_OPTION(flag)                                                                \
	{ "all-threads", 0, 0, G_OPTION_ARG_NONE, flag, "List the threads of other programs too",  \
	  NULL }
