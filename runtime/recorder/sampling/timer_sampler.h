/* The source behind --sample where perf is forbidden: a CPU timer in the preloaded library. */
#pragma once
#include "runtime/recorder/sampling/sampler.h"

/* Before the program is forked. It samples the processes that get its environment. */
struct qp_source *qp_timer_sampler_create(const struct qp_sampler_options *options, GError **error);
/* Takes an environment and returns it changed. */
char **qp_timer_sampler_prepare_environment(const struct qp_source *sampler, char **environment);
