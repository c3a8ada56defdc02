/* The user's list of programs to launch, in ~/.config/qprof/programs.json. */
#pragma once
#include <jansson.h>

#include "common/error.h"

/* An object with "programs". A new reference, or NULL. */
json_t *qp_programs_load(GError **error);
/* Replaces the list with that of such an object. A file that cannot be loaded is left alone. */
bool qp_programs_save(const json_t *object, GError **error);
