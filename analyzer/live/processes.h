/* The processes that a capture can attach to, here or on a target. */
#pragma once
#include <jansson.h>

#include "common/error.h"

/*
 * The "processes" of `qprof ps --format json`: objects with pid, user, name, command, state and
 * debugged. `all` adds those without libqprof.so. `target` may be NULL. A new reference, or NULL.
 */
json_t *qp_list_attachable(const char *target, bool all, GError **error);
