/* Reads lines from a descriptor, without waiting for the end of one. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define QP_MAX_LINE 65536

struct qp_line_reader {
	int fd; /* -1 at the end of the input */
	GString *unfinished;
};

/*
 * One read, for when the descriptor is readable. Returns the lines that it completed; one that is
 * too long is cut to QP_MAX_LINE + 1 bytes. The descriptor is not closed at its end.
 */
GStrv qp_line_reader_read(struct qp_line_reader *lines);
void qp_line_reader_clear(struct qp_line_reader *lines);
