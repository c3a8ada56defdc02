/*
 * Finds one wait of a thread, which needs no recorded calls. A wait lasts from when the thread left
 * a CPU until it ran again, so it holds the time in which it was blocked and then ready.
 */
#pragma once
#include "analyzer/query/calls.h"

/* Of the choice it heeds the time, the thread and the host. It sets `call` and `host`. */
bool qp_wait_find(const struct qp_store *store, const struct qp_call_choice *choice,
		  struct qp_call_in_context *found, GError **error);
