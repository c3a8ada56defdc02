/* Text that fits a terminal. */
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "common/error.h"
#include "common/text.h"

/* What is left of a qp_output_width(). It is 0 only if that is. */
static inline unsigned qp_room_beside(unsigned width, unsigned used)
{
	return width ? MAX(width, used + 1) - used : 0;
}

/* Any bytes, folded to the width. `used` columns are taken, and later lines begin at `margin`. */
void qp_print_folded(FILE *out, const char *text, unsigned used, unsigned margin);
void qp_print_paragraph(FILE *out, const char *text);
G_GNUC_PRINTF(2, 3) void qp_printf_paragraph(FILE *out, const char *format, ...);
/* The same after an empty line. NULL prints nothing. */
void qp_print_next_paragraph(FILE *out, const char *text);
/* An indented shell command, whose lines are broken so that it can still be pasted. */
void qp_print_command(FILE *out, const char *command);
/* The line under a table that --limit cut; nothing for 0. */
void qp_print_rows_left_out(FILE *out, size_t count);
/* The same for the threads of other programs. */
void qp_print_bystanders(FILE *out, unsigned count);

/* A name at its depth in a tree; past a few levels the depth is a number. The caller frees it. */
char *qp_indent(const char *name, uint32_t depth);

/* Fails if anything written to the stream was lost, as on a full disk. */
bool qp_output_finish(FILE *out, GError **error);
