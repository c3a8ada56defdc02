/*
 * Finds out which functions a recording's overhead budget drops, before any of their calls is
 * accounted. That takes a second look at the trace, so only a recording that has a budget gets it.
 */
#pragma once
#include "analyzer/input/traces/source.h"
#include "analyzer/model/model.h"

/* Reads the source once more, and tells the model. Damage ends the look, and is not reported. */
void qp_look_ahead(const struct qp_trace_source *source, struct qp_model *model);
