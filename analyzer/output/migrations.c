#include "analyzer/output/migrations.h"
#include "analyzer/output/migration_tables.h"
#include "analyzer/output/remarks.h"
#include "analyzer/output/table_json.h"
#include "common/containers.h"
#include "common/duration.h"

/* With more CPUs the matrix is wider than a terminal, and the busiest pairs are listed instead. */
#define MAX_MATRIX_CPUS 16

static const char *what_is_missing(const struct qp_profile *profile, const GPtrArray *migrations)
{
	bool has_syscalls = true;
	bool has_run_delays = true;
	QP_FOR_EACH(struct qp_model, model, profile->models) {
		has_syscalls &= qp_model_facts(model)->has_syscalls;
		has_run_delays &= qp_model_facts(model)->has_run_delays;
	}
	bool any_unknown = false;
	QP_FOR_EACH(const struct qp_listed_migration, entry, migrations)
		any_unknown |= entry->migration.cause == QP_MIGRATION_UNKNOWN;

	if (profile->scheduler == QP_SCHEDULER_NONE)
		return "Migrations cannot be seen without scheduler events. 'qprof doctor' lists "
		       "the sources that work here.";
	if (profile->scheduler == QP_SCHEDULER_SELF)
		return "The 'self' source sees only that the CPU changed between two hooks: not "
		       "why, not the wait, and not a move there and back. The 'perf' and 'lttng' "
		       "sources do; see 'qprof doctor'.";
	if (profile->scheduler == QP_SCHEDULER_PERF_SWITCH)
		return has_run_delays
			       ? "The 'perf-switch' source has no wake-ups and no causes. The "
				 "'perf' "
				 "and 'lttng' sources have both; see 'qprof doctor'."
			       : "The 'perf-switch' source has no wake-ups and no causes, so Ready "
				 "leaves out the wait after a sleep. The 'perf' and 'lttng' "
				 "sources "
				 "have both; see 'qprof doctor'.";
	if (any_unknown && !has_syscalls)
		return "The trace has no system calls, which tell a change of affinity from the "
		       "balancing of a running thread.";
	return NULL;
}

static json_t *migration_json(const struct qp_profile *profile,
			      const struct qp_listed_migration *entry)
{
	const struct qp_migration *migration = &entry->migration;
	const struct qp_thread *thread = migration->thread;
	return json_pack("{so si si so si si so ss so sb so}", "time_ns",
			 qp_json_count(migration->time_ns), "pid", thread->pid, "tid", thread->tid,
			 "thread", qp_json_text(thread->name), "from_cpu", migration->from_cpu,
			 "to_cpu", migration->to_cpu, "ready_ns",
			 qp_json_count(migration->ready_ns), "cause",
			 qp_migration_cause_name(migration->cause), "stack",
			 qp_json_stack(profile->symbolizer, migration->stack), "ping_pong",
			 entry->ping_pong, "host", qp_json_text(*entry->host));
}

static void write_threads(struct qp_json_writer *json, const GPtrArray *hosts)
{
	g_autoptr(qp_table) table = qp_migration_thread_table(hosts, false);
	qp_json_begin_list(json, "threads");
	for (size_t row = 0; row < qp_table_length(table); row++) {
		const struct qp_thread_moves *moves = qp_table_subject(table, row);
		json_t *cpus = json_array();
		for (guint cpu = 0; moves->running_ns && cpu < moves->running_ns->len; cpu++) {
			uint64_t ns = g_array_index(moves->running_ns, uint64_t, cpu);
			if (ns)
				json_array_append_new(cpus,
						      json_pack("{si so}", "cpu", (int)cpu,
								"running_ns", qp_json_count(ns)));
		}
		json_t *thread = qp_table_row_json(table, row);
		json_object_set_new(thread, "cpus", cpus);
		qp_json_write_element(json, thread);
	}
}

/* Takes the table. */
static void write_table(struct qp_json_writer *json, const char *key, struct qp_table *table)
{
	qp_json_begin_list(json, key);
	for (size_t row = 0; row < qp_table_length(table); row++)
		qp_json_write_element(json, qp_table_row_json(table, row));
	qp_table_destroy(table);
}

void qp_migrations_write_summary(struct qp_json_writer *json, const struct qp_profile *profile,
				 const GPtrArray *hosts)
{
	g_autoptr(GPtrArray) migrations = qp_migrations_in_order(hosts);
	const char *missing = what_is_missing(profile, migrations);
	qp_json_begin_list(json, "notes");
	if (missing)
		qp_json_write_element(json, json_string(missing));
	write_table(json, "causes", qp_migration_cause_table(migrations));
	write_table(json, "functions", qp_migration_function_table(profile, hosts));
	write_table(json, "matrix", qp_migration_pair_table(hosts));
	write_table(json, "ping_pong", qp_ping_pong_table(hosts));
	write_threads(json, hosts);
}

static void print_json(const struct qp_output *output, const GPtrArray *hosts,
		       const GPtrArray *migrations)
{
	const struct qp_profile *profile = output->profile;
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(profile);
	struct qp_json_writer json = qp_json_begin(output->file);
	qp_json_write(&json, "scheduler", json_string(qp_scheduler_name(profile->scheduler)));
	qp_json_write(&json, "warnings", qp_json_texts(warnings));
	qp_json_begin_list(&json, "migrations");
	QP_FOR_EACH(const struct qp_listed_migration, entry, migrations)
		qp_json_write_element(&json, migration_json(profile, entry));
	qp_migrations_write_summary(&json, profile, hosts);
	qp_json_end(&json);
}

/* Takes the table, and leaves out an empty one. */
static void print_section(const struct qp_output *output, const char *title, struct qp_table *table)
{
	if (qp_table_length(table)) {
		qp_print_next_paragraph(output->file, title);
		qp_table_print(table, QP_FORMAT_TEXT, output->limit, output->file);
	}
	qp_table_destroy(table);
}

static void print_matrix(const struct qp_output *output, const GPtrArray *hosts)
{
	g_autoptr(GArray) pairs = qp_migration_pairs(hosts->pdata[0]);
	int32_t cpus = 0;
	QP_FOR_EACH_VALUE(const struct qp_cpu_pair, pair, pairs)
		cpus = MAX(cpus, MAX(pair->from_cpu, pair->to_cpu) + 1);
	if (hosts->len > 1 || cpus > MAX_MATRIX_CPUS) {
		print_section(output, "From CPU to CPU:", qp_migration_pair_table(hosts));
		return;
	}
	g_autoptr(GStringChunk) titles = g_string_chunk_new(256);
	struct qp_column columns[MAX_MATRIX_CPUS + 2] = { 0 };
	for (int32_t cpu = 0; cpu < cpus; cpu++) {
		g_autofree char *title = g_strdup_printf("to %d", cpu);
		columns[cpu] = (struct qp_column){ NULL, g_string_chunk_insert(titles, title),
						   QP_COLUMN_COUNT, QP_ALWAYS };
	}
	columns[cpus] = (struct qp_column){ NULL, "From", QP_COLUMN_TEXT, QP_ALWAYS };
	struct qp_table *table = qp_table_create(columns);
	guint next = 0;
	for (int32_t from = 0; from < cpus; from++) {
		qp_table_add_row(table, NULL);
		for (int32_t to = 0; to < cpus; to++) {
			const struct qp_cpu_pair *pair =
				&g_array_index(pairs, struct qp_cpu_pair, next);
			bool found =
				next < pairs->len && pair->from_cpu == from && pair->to_cpu == to;
			next += found;
			if (from == to)
				qp_table_add_blank(table);
			else
				qp_table_add_number(table, found ? (int64_t)pair->migrations : 0);
		}
		g_autofree char *name = g_strdup_printf("CPU %d", from);
		qp_table_add_text(table, name);
	}
	print_section(output, "From CPU to CPU:", table);
}

static void print_sections(const struct qp_output *output, const GPtrArray *hosts,
			   const GPtrArray *migrations)
{
	uint64_t ready_ns = 0;
	QP_FOR_EACH(const struct qp_listed_migration, entry, migrations)
		ready_ns += entry->migration.ready_ns;
	g_autofree char *total =
		g_strdup_printf("%u migration%s, after %s of waiting for a CPU:", migrations->len,
				migrations->len == 1 ? "" : "s", qp_duration_format(ready_ns).text);
	print_section(output, total, qp_migration_cause_table(migrations));
	print_section(output, "Functions, and their calls that moved beside those that stayed:",
		      qp_migration_function_table(output->profile, hosts));
	print_section(output, "Threads:", qp_migration_thread_table(hosts, true));
	print_section(output, "Ping-pong: threads that went to and fro between two CPUs:",
		      qp_ping_pong_table(hosts));
	print_matrix(output, hosts);

	size_t listed = output->limit ? MIN(output->limit, migrations->len) : migrations->len;
	print_section(output,
		      "Each migration:", qp_migration_list_table(output, migrations, listed));
	qp_print_rows_left_out(output->file, migrations->len - listed);
}

static void print_text(const struct qp_output *output, const GPtrArray *hosts,
		       const GPtrArray *migrations)
{
	g_autofree char *heading = qp_profile_heading(output->profile);
	qp_print_paragraph(output->file, heading);
	if (migrations->len)
		print_sections(output, hosts, migrations);
	else if (output->profile->scheduler != QP_SCHEDULER_NONE)
		qp_print_next_paragraph(output->file,
					"No migrations: no thread was seen to change its CPU.");
	qp_print_next_paragraph(output->file, what_is_missing(output->profile, migrations));
}

void qp_migrations_print(const struct qp_output *output, const GPtrArray *hosts)
{
	g_autoptr(GPtrArray) migrations = qp_migrations_in_order(hosts);
	if (output->format == QP_FORMAT_JSON) {
		print_json(output, hosts, migrations);
	} else if (output->format == QP_FORMAT_TEXT) {
		print_text(output, hosts, migrations);
	} else {
		g_autoptr(qp_table) table =
			qp_migration_list_table(output, migrations, migrations->len);
		qp_table_print(table, QP_FORMAT_CSV, 0, output->file);
	}
}
