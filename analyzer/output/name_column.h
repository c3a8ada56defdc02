/*
 * Prints the last column of a text table. A name that is too wide is cut, but it keeps the brackets
 * at its end, and it never reads like another. For that it may take more than one line.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct qp_name_column {
	const GPtrArray *names;
	unsigned used, room; /* the columns before it, and its own */
	bool is_folded;
	char **cuts; /* with a line feed before brackets that go on the next line */
	bool *is_confused;
};

/* Borrows the names, which are printable text. With `is_folded`, none is cut. */
struct qp_name_column qp_name_column_init(const GPtrArray *names, unsigned used, unsigned room,
					  bool is_folded);
void qp_name_column_deinit(struct qp_name_column *column);
typedef struct qp_name_column qp_name_column;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_name_column, qp_name_column_deinit)

/* Ends the line. `details` may be NULL, and gets only the room that the name leaves. */
void qp_name_column_print(const struct qp_name_column *column, guint line, const char *details,
			  FILE *out);

/* From now on a name that is too wide goes on in the next line, and loses nothing. */
void qp_tables_wrap_names(void);
bool qp_tables_are_wrapping(void);
