/* The user's list of programs to launch, in ~/.config/qprof/programs.json. */
#pragma once
#include <jansson.h>

#include "common/error.h"

/* An object with "programs". A new reference, or NULL. */
json_t *qp_programs_load(GError **error);
/*
 * Takes "add" or "remove" with one program, which its command, folder and machine identify, or
 * "programs" with a whole new list. A file that cannot be loaded is left alone.
 */
bool qp_programs_change(const json_t *change, GError **error);
