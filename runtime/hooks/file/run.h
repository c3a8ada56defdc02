/*
 * A run is the first process that has the library and a QPROF_FILE, and all that descend from it.
 * They agree through the environment on an id, and on the file's absolute path.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* The path leaves room for this. */
#define QP_OLD_SUFFIX_SIZE sizeof(".old.9")

extern uint64_t qp_run_id __attribute__((visibility("hidden")));

/* At start-up. It touches no file, and says why if it fails. */
bool qp_run_prepare(const char *path);
