/* What the options --sample and --sample-stack chose. */
#pragma once
#include "runtime/recorder/sampling/sampler.h"

/* Without --sample the rate is 0. The size holds for every stack that is taken. */
struct qp_sampler_options qp_sampling_options(void);
