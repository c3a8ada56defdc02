/* How a function's symbols are shown to users, and how users may write what they were shown. */
#pragma once

/* Demangles a recording's names (see symbol_name.h), and marks a coroutine's parts. Valid UTF-8. */
char *qp_shown_name(const char *names);

/*
 * For g_strfreev(): each function of a shown name, as it is shown and also as its source has it,
 * without the marks of a clone or of a coroutine's part.
 */
char **qp_spellings_of(const char *shown);
