/* Reads a command's options, with a --help that fits the terminal. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/*
 * As g_option_context_parse_strv(), but a fault is a usage error that points to --help. That option
 * prints the help and ends the process.
 */
bool qp_parse_options(GOptionContext *context, char ***argv, GError **error);

/* Prints lines that fit. In an indented one, what follows two spaces is a column of its own. */
void qp_print_help(FILE *out, const char *text);
