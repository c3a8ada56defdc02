/* How every output shows a thread's policy and priority, and a limit on its CPU time. */
#pragma once
#include "analyzer/output/json.h"

/* "SCHED_FIFO", or NULL if it is not known. */
const char *qp_policy_name(enum qp_policy policy);
/* "SCHED_OTHER, nice 5", or the part that is known, or NULL. The caller frees it. */
char *qp_scheduling_text(enum qp_policy policy, int32_t priority);
/* {"policy", "priority", "nice"}: `priority` is the real-time one. Each may be null. */
json_t *qp_scheduling_json(enum qp_policy policy, int32_t priority);
/* The real-time priority, from 1 to 99; else 0. */
int qp_real_time_priority(int32_t priority);
/* False for a thread whose priority is no nice value. */
bool qp_nice_value(int32_t priority, int *nice);

/* "cpu.max of /web: 20ms in every 100ms". The caller frees it. */
char *qp_limit_text(const struct qp_cpu_limit *limit);
/* {"kind", "allowed_ns", "period_ns", "cgroup"}, or null for NULL. */
json_t *qp_limit_json(const struct qp_cpu_limit *limit);
