/* Opening perf events, and saying why it is not allowed. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "common/error.h"

#define QP_EVERY_THREAD (-1)

/* perf_event_open(2). */
int qp_perf_open(struct perf_event_attr *event, pid_t tid, int cpu);
/* Whether the event can be opened at all; if not, errno says why. */
bool qp_perf_allows(struct perf_event_attr event, pid_t tid);
bool qp_perf_is_privileged(void);
bool qp_perf_allows_raw_tracepoints(void);
/* Fails with the cause of a refusal and its remedy. `paranoid` is the level that would do. */
bool qp_perf_fail(GError **error, int error_number, int paranoid);

#define QP_SOFTWARE_EVENT(name) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##name
