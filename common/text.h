/* Keeps users' text (symbols, thread names, paths) from acting on a terminal, and within it. */
#pragma once
#include <stdio.h>

/* Valid UTF-8, with control characters written as \xNN. The caller frees it. */
char *qp_text_printable(const char *text);

/* These take printable text. */
unsigned qp_text_width(const char *text);
/* The end of what fits in `room` columns, but at least of one character. */
const char *qp_text_fitting(const char *text, unsigned room);

struct qp_folding {
	unsigned width;  /* 0: no limit */
	unsigned used;   /* the columns of the first line that are taken */
	unsigned margin; /* where later lines begin */
};

/* Breaks lines between words, and within one that is longer than a line. Ends the last line. */
void qp_text_fold(FILE *out, const char *text, struct qp_folding folding);

/* Breaks a shell command's lines so that it can still be pasted. The rest is as for a folding. */
void qp_text_fold_command(FILE *out, const char *command, unsigned width, unsigned used);

/* 0 if the stream is no terminal. */
unsigned qp_terminal_width(FILE *stream);
/* That, or else $COLUMNS; 0 if there is no limit. */
unsigned qp_output_width(FILE *out);
/* The same for text that is only read, which in a pipe gets the usual 80 columns. */
unsigned qp_prose_width(FILE *out);
