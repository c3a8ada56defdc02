/* Reads the functions out of what `nm` prints, with or without -C, -S and -l. */
#pragma once
#include "tracepoints/elf/symbol_table.h"

/* Fails if the file cannot be read or lists no function. */
struct qp_symbol_table *qp_listing_read(const char *path, GError **error);
/* NULL if the text lists no function. */
struct qp_symbol_table *qp_listing_parse(const char *text);
