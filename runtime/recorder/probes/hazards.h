/* What a probe would break. A return probe works by replacing the return address on the stack. */
#pragma once
#include "runtime/recorder/probes/selection.h"

/* Why this function cannot be probed, in words that follow "they"; NULL if it can. */
const char *qp_probe_obstacle(const struct qp_probe *probe);

/* Refuses probes that are likely to crash the program, and warns of those that might. */
bool qp_probes_check_hazards(const GArray *probes, const GPtrArray *files, bool unsafe,
			     GError **error);
