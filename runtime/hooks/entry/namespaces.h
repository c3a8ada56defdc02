/*
 * Notes the calls that go missing under dlmopen(). A library in another namespace has a libc of its
 * own, with its own threads and keys, so this copy of the hooks cannot serve it.
 */
#pragma once
#include <stdint.h>

/* The function that a call of dlmopen() from there is to jump to. */
void *qp_namespaces_choose_dlmopen(uintptr_t caller, const char *file);

/* Before a dlclose() and at the exit. It does nothing unless a dlmopen() is still to be looked
 * into. */
void qp_namespaces_check(void);
