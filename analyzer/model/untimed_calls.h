/* Calls that were counted but not timed, and CPU time that was sampled with no stack. */
#pragma once
#include "analyzer/model/model.h"

struct qp_counted {
	struct qp_thread_id process; /* the tid is not used */
	uint64_t time_ns;            /* when it was recorded; 0 if not known */
	struct qp_function *function;
	struct qp_function *caller; /* or NULL */
	uint64_t calls, samples;
	struct qp_times self;
};

/* Adds them at once, unless the selection leaves out their process or begins later. */
void qp_model_add_counted(struct qp_model *model, const struct qp_counted *counted);
/* What a reader must know if the model has such calls; else NULL. */
const char *qp_model_counted_remark(struct qp_model *model);
