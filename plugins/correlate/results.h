/* Gathers what the models report, and hands it out in order of time. */
#pragma once
#include "analyzer/model/model.h"
#include "plugins/correlate/events.h"

struct qp_results;

struct qp_results *qp_results_create(void);
void qp_results_destroy(struct qp_results *results);

/* A qp_prepare_model. */
void qp_results_observe(void *results, struct qp_model *model);

/* The earliest that nothing can precede any more, or NULL. Valid until the models are fed. */
const struct qp_result *qp_results_next(struct qp_results *results, bool input_ended);
/* Once there is no next: the time before which nothing more will come. */
uint64_t qp_results_quiet_until(const struct qp_results *results);
