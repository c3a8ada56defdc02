/* The parameters of the components that analyze a trace. */
#pragma once
#include "analyzer/model/model.h"
#include "analyzer/symbols/symbolizer.h"
#include "plugins/plugin.h"

struct qp_parameters {
	GHashTable *words; /* each value as text, as it would be on qprof's command line */
	struct qp_selection selection;
	struct qp_symbolizer *symbolizer;
};

/* Knows pid, tid, begin, end, span, sysroot and symbols, and refuses any other that is not in
 * `own`. */
bool qp_parameters_init(struct qp_parameters *parameters, const bt_value *map,
			const char *const *own, GError **error);
void qp_parameters_deinit(struct qp_parameters *parameters); /* also after a failure */

/* NULL if it was not given. */
const char *qp_parameter(const struct qp_parameters *parameters, const char *name);
