/* The source behind --probe. */
#pragma once
#include "runtime/recorder/probes/selection.h"

/* Chooses the functions. It changes nothing yet; the source's `destroy` frees it in any case. */
struct qp_source *qp_prober_create(const struct qp_probe_options *options,
				   const struct qp_source_target *target, GError **error);
bool qp_prober_start(struct qp_source *source, const struct qp_source_target *target,
		     GError **error);
