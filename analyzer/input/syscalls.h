/* System calls as lttng-modules and perf both write them. The thread is the CPU's. */
#pragma once
#include "analyzer/input/dialect.h"

/* The handler's fields are a futex's address, operation and value, which other calls lack. */
void qp_add_syscall_entry(const struct qp_event *event, const char *name);
void qp_handle_syscall_exit(const struct qp_event *event);
