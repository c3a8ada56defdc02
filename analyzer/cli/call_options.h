/* The options with which `calls` and `why` choose many calls of a function. */
#pragma once
#include "analyzer/query/call_set.h"

/* Start it as all zeroes. */
struct qp_call_options {
	char *function, *host, *slowest, *slower_than, **tags;
	struct qp_call_filter filter; /* with no row yet */
};

#define QP_CALL_OPTION_ENTRIES(options)                                                             \
	{ "function",                                                                               \
	  'f',                                                                                      \
	  0,                                                                                        \
	  G_OPTION_ARG_FILENAME,                                                                    \
	  &(options)->function,                                                                     \
	  "The function or named block",                                                            \
	  "NAME" },                                                                                 \
		{ "slowest",                                                                        \
		  0,                                                                                \
		  0,                                                                                \
		  G_OPTION_ARG_STRING,                                                              \
		  &(options)->slowest,                                                              \
		  "Its slowest calls: so many, or a share such as 1%",                              \
		  "N" },                                                                            \
		{ "slower-than",                                                                    \
		  0,                                                                                \
		  0,                                                                                \
		  G_OPTION_ARG_FILENAME,                                                            \
		  &(options)->slower_than,                                                          \
		  "Its calls that took longer than this",                                           \
		  "DURATION" },                                                                     \
		{ "tag",                                                                            \
		  0,                                                                                \
		  0,                                                                                \
		  G_OPTION_ARG_FILENAME_ARRAY,                                                      \
		  &(options)->tags,                                                                 \
		  "Only calls with this tag; it may be repeated",                                   \
		  "NAME=VALUE" },                                                                   \
		{ "host", 0, 0, G_OPTION_ARG_FILENAME, &(options)->host, "Only calls on this host", \
		  "NAME" }

/* Fills in the filter from the words. */
bool qp_call_options_interpret(struct qp_call_options *options, GError **error);
void qp_call_options_clear(struct qp_call_options *options);
typedef struct qp_call_options qp_call_options;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_call_options, qp_call_options_clear)

/* Reads the trace, prints its warnings, and sets the filter's row. */
struct qp_store *qp_call_options_read(struct qp_call_options *options,
				      const struct qp_reader *reader, struct qp_store_plan plan,
				      GError **error);
