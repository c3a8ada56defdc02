/* The scheduler source `lttng`: whether lttng-modules can be had, and which events to ask for. */
#pragma once
#include "runtime/recorder/lttng/channel.h"

/* Quick. The error says why the source cannot work here, and the command that would enable it. */
bool qp_kernel_check(GError **error);
/* The daemon's option to load only the probes that we use; NULL if they cannot be listed. */
char *qp_kernel_probes_option(void);
/* Prints the `lttng` commands that do what the next function does. */
void qp_kernel_print_commands(const char *channel);
bool qp_kernel_enable_events(struct qp_channel *channel, GError **error);
