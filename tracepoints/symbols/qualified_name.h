/* Enough of C++ demangling to match patterns, with no allocation. */
#pragma once
#include <stddef.h>

/*
 * Writes "ns::Class::method" for a mangled symbol, without template arguments or parameters, and
 * with every operator as "operator". Writes "" for any other symbol.
 */
void qp_qualified_name(const char *symbol, char *name, size_t size);
