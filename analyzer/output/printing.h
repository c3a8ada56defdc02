/* Text that fits a terminal. */
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "common/error.h"

/* The terminal's width, or else $COLUMNS; 0 if there is no limit. */
unsigned qp_output_width(FILE *out);
/* The columns that a printable text takes. */
unsigned qp_text_width(const char *text);

/* What is left of such a width. It is 0 only if that is. */
static inline unsigned qp_room_beside(unsigned width, unsigned used)
{
	return width ? MAX(width, used + 1) - used : 0;
}

/* Any bytes, folded to the width. `used` columns are taken, and later lines begin at `margin`. */
void qp_print_folded(FILE *out, const char *text, unsigned used, unsigned margin);
void qp_print_paragraph(FILE *out, const char *text);
/* The same after an empty line. NULL prints nothing. */
void qp_print_next_paragraph(FILE *out, const char *text);
/* The two ends of a name or a stack say the most, so a printable text loses its middle. */
void qp_print_shortened(FILE *out, const char *text, unsigned room);
/* The line under a table that --limit cut; nothing for 0. */
void qp_print_rows_left_out(FILE *out, size_t count);
/* The same for the threads of other programs. */
void qp_print_bystanders(FILE *out, unsigned count);

/* A name at its depth in a tree; past a few levels the depth is a number. The caller frees it. */
char *qp_indent(const char *name, uint32_t depth);

/* Fails if anything written to the stream was lost, as on a full disk. */
bool qp_output_finish(FILE *out, GError **error);
