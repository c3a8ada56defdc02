/* Every migration of a trace, and what they add up to. */
#pragma once
#include "analyzer/reports/view.h"

/* A qp_prepare_model. Its data is an array from qp_migration_logs_create(). */
void qp_migration_logs_prepare(void *logs, struct qp_model *model);
GPtrArray *qp_migration_logs_create(void);

/* Uses the output's profile, format, file and limit. */
void qp_migrations_print(const struct qp_output *output, const GPtrArray *logs);
/* The sums alone: "causes", "functions", "matrix", "ping_pong", "threads" and "notes". */
json_t *qp_migrations_summary_json(const struct qp_profile *profile, const GPtrArray *logs);
