/* The recorder's options as the hooks take them: in shared memory, or in the environment. */
#pragma once
#include "runtime/hooks/arena.h"
#include "runtime/recorder/collector/collector.h"

bool qp_choices_from_options(const struct qp_collector_options *options,
			     struct qp_settings *settings, GError **error);
/* Changes nothing when it fails. */
bool qp_choices_set_filter(struct qp_settings *settings, char **include, char **exclude,
			   GError **error);
/* Takes an environment and returns it changed. Variables that no option overrides stay. */
char **qp_choices_export(const struct qp_settings *settings, char **environment);
