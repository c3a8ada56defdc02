/* Turns the PID or NAME of `attach` into a process that can be attached to. */
#pragma once
#include <sys/types.h>

#include "common/error.h"

/* When a name fits several, it lists them and, if it may, asks which. */
bool qp_attach_target_find(const char *text, bool may_ask, pid_t *pid, GError **error);
