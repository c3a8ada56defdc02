/* The whole name of a function, as users see it and as their patterns are compared with it. */
#pragma once
#include <stdint.h>

/* Demangles a recording's names (see symbol_name.h), and marks a coroutine's parts. Valid UTF-8. */
char *qp_shown_name(const char *names);

/* " [FILE:LINE]" and " [BINARY+OFFSET]", which tell namesakes apart. The caller frees them. */
char *qp_line_mark(const char *file, uint32_t line);
char *qp_binary_mark(const char *path, uint64_t offset);
