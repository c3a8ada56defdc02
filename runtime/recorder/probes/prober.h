/* The source behind --probe. */
#pragma once
#include "runtime/recorder/probes/selection.h"

/*
 * Chooses the functions and defines their probes, which stay idle until the start. Thousands take
 * the kernel a second or more, so call it before there are buffers that could overflow meanwhile.
 */
struct qp_source *qp_prober_create(const struct qp_probe_options *options,
				   const struct qp_source_target *target, GError **error);
bool qp_prober_start(struct qp_source *source, const struct qp_source_target *target,
		     GError **error);
