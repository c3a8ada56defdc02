/* Turns the operands of `attach` into processes that can be attached to. */
#pragma once
#include "runtime/recorder/options.h"

/*
 * Adds a pid_t to `named` for each operand. When a name fits several, it lists them and, if it may,
 * asks which. `first` is the one to start with, which has hooks if the recording needs them.
 */
bool qp_attach_targets_find(const struct qp_options *options, bool may_ask, GArray *named,
			    pid_t *first, GError **error);
