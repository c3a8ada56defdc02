/* Every migration of a trace, and what they add up to. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/query/migrations.h"

/* Uses the output's profile, format, file and limit. */
void qp_migrations_print(const struct qp_output *output, const GPtrArray *hosts);
/* The sums alone: "causes", "functions", "matrix", "ping_pong", "threads" and "notes". */
void qp_migrations_write_summary(struct qp_json_writer *json, const struct qp_profile *profile,
				 const GPtrArray *hosts);
