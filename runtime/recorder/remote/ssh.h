/* The ssh command that runs qprof-record on a target. */
#pragma once
#include "common/error.h"

/* What ssh exits with when it fails itself. */
#define QP_SSH_FAILED 255

/* `options` are ssh's, and may be NULL. The arguments arrive as they are, whatever they hold. */
GStrv qp_ssh_command(const char *target, char **options, const char *const *arguments,
		     GError **error);
bool qp_ssh_fail_to_start(const GError *cause, GError **error);
bool qp_ssh_fail_to_connect(const char *target, GError **error);
