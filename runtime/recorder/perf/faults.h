/* The page faults of the recorded processes, for the scheduler sources `perf` and `lttng`. */
#pragma once
#include "runtime/recorder/source.h"

struct qp_source *qp_fault_source_create(const struct qp_source_target *target, GError **error);
