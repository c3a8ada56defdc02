/* What every output calls a thread and a stack. The text may hold any bytes. */
#pragma once
#include "analyzer/store/profile.h"

/* "main > frame > reload_config", with the middle of a very deep stack left out. Caller frees. */
char *qp_stack_text(struct qp_symbolizer *symbolizer, const struct qp_stack *stack);

/* "logger (274)". The caller frees it. */
char *qp_thread_text(const struct qp_thread *thread);
