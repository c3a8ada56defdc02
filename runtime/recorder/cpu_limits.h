/*
 * Records the limits on the CPU time of the recorded processes, and how long each has held them
 * back. It reads only files, so it works beside any scheduler source and for any user.
 */
#pragma once
#include "runtime/recorder/source.h"

struct qp_source *qp_limits_source_create(const struct qp_source_target *target);
