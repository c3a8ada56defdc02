/* The migrations of all hosts, summed in each way that is shown. The caller owns each table. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/query/migrations.h"

/* Of struct qp_listed_migration, in order of time. */
GPtrArray *qp_migrations_in_order(const GPtrArray *hosts);

/* As CSV, it prints all but its last rows meanwhile. */
struct qp_table *qp_migration_list_table(const struct qp_output *output,
					 const GPtrArray *migrations, size_t count);
struct qp_table *qp_migration_cause_table(const GPtrArray *migrations);
struct qp_table *qp_migration_function_table(const struct qp_profile *profile,
					     const GPtrArray *hosts);
struct qp_table *qp_migration_pair_table(const GPtrArray *hosts);
struct qp_table *qp_ping_pong_table(const GPtrArray *hosts);
/* Its subjects are of struct qp_thread_moves. */
struct qp_table *qp_migration_thread_table(const GPtrArray *hosts, bool migrated_only);

struct qp_cpu_pair {
	int32_t from_cpu, to_cpu;
	uint64_t migrations;
};

/* Of struct qp_cpu_pair, in order of CPUs. */
GArray *qp_migration_pairs(const struct qp_host_migrations *host);
