#include "analyzer/output/migration_tables.h"

#include "analyzer/output/labels.h"
#include "analyzer/output/short_stacks.h"
#include "analyzer/query/stack_folding.h"
#include "common/containers.h"
#include "common/duration.h"
#include "common/numbers.h"

static int compare_times(gconstpointer left, gconstpointer right)
{
	uint64_t a = (*(const struct qp_listed_migration *const *)left)->migration.time_ns;
	uint64_t b = (*(const struct qp_listed_migration *const *)right)->migration.time_ns;
	return qp_smaller_first(a, b);
}

GPtrArray *qp_migrations_in_order(const GPtrArray *hosts)
{
	GPtrArray *migrations = g_ptr_array_new();
	QP_FOR_EACH(const struct qp_host_migrations, host, hosts)
		QP_FOR_EACH_VALUE(struct qp_listed_migration, entry, host->migrations)
			g_ptr_array_add(migrations, entry);
	g_ptr_array_sort(migrations, compare_times);
	return migrations;
}

/* For scripts always; for people only where there are several. */
#define HOST_COLUMNS                                                                               \
	{ "host", NULL, QP_COLUMN_TEXT, QP_ALWAYS },                                               \
	{                                                                                          \
		NULL, "Host", QP_COLUMN_TEXT, QP_IF_ANY                                            \
	}

static void add_host(struct qp_table *table, const char *host, guint host_count)
{
	qp_table_add_text(table, host);
	qp_table_add_text(table, host_count > 1 ? host : NULL);
}

static void add_thread(struct qp_table *table, const struct qp_thread *thread)
{
	g_autofree char *text = qp_thread_text(thread);
	qp_table_add_number(table, thread->pid);
	qp_table_add_number(table, thread->tid);
	qp_table_add_text(table, thread->name);
	qp_table_add_text(table, text);
}

#define THREAD_COLUMNS                                                                             \
	{ "pid", NULL, QP_COLUMN_ID, QP_ALWAYS }, { "tid", NULL, QP_COLUMN_ID, QP_ALWAYS },        \
		{ "thread", NULL, QP_COLUMN_TEXT, QP_ALWAYS },                                     \
	{                                                                                          \
		NULL, "Thread", QP_COLUMN_TEXT, QP_ALWAYS                                          \
	}

/* About what the columns before the stack take. */
#define LIST_FIGURES_WIDTH 62

struct qp_table *qp_migration_list_table(const struct qp_output *output,
					 const GPtrArray *migrations, size_t count)
{
	static const struct qp_column columns[] = {
		{ "time_ns", NULL, QP_COLUMN_ID, QP_ALWAYS },
		{ NULL, "Time", QP_COLUMN_TEXT, QP_ALWAYS },
		HOST_COLUMNS,
		THREAD_COLUMNS,
		{ "from_cpu", "From", QP_COLUMN_ID, QP_ALWAYS },
		{ "to_cpu", "To", QP_COLUMN_ID, QP_ALWAYS },
		{ "ready_ns", "Ready", QP_COLUMN_DURATION, QP_ALWAYS },
		{ "cause", "Cause", QP_COLUMN_TEXT, QP_SENTENCES },
		{ "ping_pong", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
		{ "stack", "Stack", QP_COLUMN_TEXT, QP_ALWAYS },
		{ 0 },
	};
	const struct qp_profile *profile = output->profile;
	bool is_text = output->format == QP_FORMAT_TEXT;
	g_autoptr(qp_short_stacks) stacks = qp_short_stacks_create(profile->symbolizer);
	for (size_t i = 0; is_text && i < count; i++)
		qp_short_stacks_add(stacks,
				    ((const struct qp_listed_migration *)migrations->pdata[i])
					    ->migration.stack);
	unsigned room =
		is_text ? qp_room_beside(qp_output_width(output->file), LIST_FIGURES_WIDTH) : 0;
	struct qp_table *table = qp_table_create(columns);
	for (size_t i = 0; i < count; i++) {
		const struct qp_listed_migration *entry = migrations->pdata[i];
		const struct qp_migration *migration = &entry->migration;
		uint64_t since_ns = migration->time_ns - MIN(migration->time_ns, profile->first_ns);
		g_autofree char *time = g_strdup_printf("%.6fs", (double)since_ns / 1e9);
		g_autofree char *stack =
			is_text ? qp_short_stack_text(stacks, migration->stack, room)
				: qp_stack_text(profile->symbolizer, migration->stack);
		qp_table_add_row(table, entry);
		qp_table_add_number(table, (int64_t)migration->time_ns);
		qp_table_add_text(table, time);
		add_host(table, *entry->host, profile->models->len);
		add_thread(table, migration->thread);
		qp_table_add_number(table, migration->from_cpu);
		qp_table_add_number(table, migration->to_cpu);
		qp_table_add_number(table, (int64_t)migration->ready_ns);
		qp_table_add_text(table, qp_migration_cause_name(migration->cause));
		qp_table_add_number(table, entry->ping_pong);
		qp_table_add_text(table, stack);
		qp_table_drain(table, output->format, output->file);
	}
	return table;
}

struct qp_table *qp_migration_cause_table(const GPtrArray *migrations)
{
	static const struct qp_column columns[] = {
		{ "migrations", "Migr", QP_COLUMN_COUNT, QP_ALWAYS },
		{ "ready_ns", "Ready", QP_COLUMN_DURATION, QP_ALWAYS },
		{ "max_ready_ns", "Longest", QP_COLUMN_DURATION, QP_ALWAYS },
		{ "cause", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
		{ NULL, "Cause", QP_COLUMN_TEXT, QP_SENTENCES },
		{ 0 },
	};
	static const char *const meanings[QP_MIGRATION_CAUSE_COUNT] = {
		[QP_MIGRATION_UNKNOWN] = "unknown: the trace does not show the reason",
		[QP_MIGRATION_WAKEUP] = "wakeup: placed on another CPU as it woke up",
		[QP_MIGRATION_BALANCE] = "load_balance: moved to even out the CPUs",
		[QP_MIGRATION_AFFINITY] = "affinity: its set of allowed CPUs changed",
	};
	struct {
		uint64_t count, ready_ns, max_ready_ns;
	} sums[QP_MIGRATION_CAUSE_COUNT] = { 0 };
	QP_FOR_EACH(const struct qp_listed_migration, entry, migrations) {
		const struct qp_migration *migration = &entry->migration;
		sums[migration->cause].count++;
		sums[migration->cause].ready_ns += migration->ready_ns;
		sums[migration->cause].max_ready_ns =
			MAX(sums[migration->cause].max_ready_ns, migration->ready_ns);
	}
	struct qp_table *table = qp_table_create(columns);
	for (int cause = 0; cause < QP_MIGRATION_CAUSE_COUNT; cause++) {
		if (!sums[cause].count)
			continue;
		qp_table_add_row(table, NULL);
		qp_table_add_number(table, (int64_t)sums[cause].count);
		qp_table_add_number(table, (int64_t)sums[cause].ready_ns);
		qp_table_add_number(table, (int64_t)sums[cause].max_ready_ns);
		qp_table_add_text(table, qp_migration_cause_name(cause));
		qp_table_add_text(table, meanings[cause]);
	}
	qp_table_sort(table, "migrations");
	return table;
}

struct function_sums {
	struct qp_call_contrast contrast;
	uint64_t ready_ns;
};

/* The innermost call that is not recursive. `data` holds this for each of the stack's callers. */
static const void *skip_recursion(void *data, const void *of_caller, const struct qp_stack *stack)
{
	for (const struct qp_stack *at = of_caller; at; at = g_hash_table_lookup(data, at->caller))
		if (at->function == stack->function)
			return of_caller;
	return stack;
}

static void sum_functions(const struct qp_profile *profile, const struct qp_host_migrations *host,
			  struct function_sums *by_row)
{
	QP_FOR_EACH(struct qp_function, function,
		    qp_functions_all(qp_model_functions(host->model))) {
		const struct qp_row *row = qp_profile_row_of(profile, function);
		if (!row)
			continue;
		const struct qp_call_contrast *own = qp_sparse_at(host->contrasts, function->index);
		qp_durations_merge(&by_row[row->index].contrast.migrated, &own->migrated);
		qp_durations_merge(&by_row[row->index].contrast.stayed, &own->stayed);
	}
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH_VALUE(const struct qp_listed_migration, entry, host->migrations) {
		const struct qp_stack *at =
			qp_stack_derive(known, entry->migration.stack, skip_recursion, known);
		for (; at; at = g_hash_table_lookup(known, at->caller)) {
			const struct qp_row *row = qp_profile_row_of(profile, at->function);
			if (row)
				by_row[row->index].ready_ns += entry->migration.ready_ns;
		}
	}
}

static void add_durations(struct qp_table *table, const struct qp_durations *durations)
{
	qp_table_add_number(table, (int64_t)durations->count);
	if (durations->count) {
		qp_table_add_number(table, (int64_t)qp_durations_percentile(durations, 50));
		qp_table_add_number(table, (int64_t)qp_durations_mean(durations));
	} else {
		qp_table_add_blank(table);
		qp_table_add_blank(table);
	}
}

struct qp_table *qp_migration_function_table(const struct qp_profile *profile,
					     const GPtrArray *hosts)
{
	static const struct qp_column columns[] = {
		{ "migrations", "Migr", QP_COLUMN_COUNT, QP_ALWAYS },
		{ "ready_ns", "Ready", QP_COLUMN_DURATION, QP_ALWAYS },
		{ "migrated_calls", "Calls-moved", QP_COLUMN_COUNT, QP_ALWAYS },
		{ "migrated_p50_ns", "p50", QP_COLUMN_DURATION, QP_ALWAYS },
		{ "migrated_mean_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
		{ "stayed_calls", "Calls-stayed", QP_COLUMN_COUNT, QP_ALWAYS },
		{ "stayed_p50_ns", "p50", QP_COLUMN_DURATION, QP_ALWAYS },
		{ "stayed_mean_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
		{ "name", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
		{ NULL, "Function", QP_COLUMN_TEXT, QP_ALWAYS },
		{ 0 },
	};
	g_autofree struct function_sums *by_row =
		g_new0(struct function_sums, profile->rows->len + 1);
	QP_FOR_EACH(const struct qp_host_migrations, host, hosts)
		sum_functions(profile, host, by_row);
	struct qp_table *table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_row, row, profile->rows) {
		struct function_sums *sums = &by_row[row->index];
		if (row->figures->migrations) {
			qp_table_add_row(table, row);
			qp_table_add_number(table, (int64_t)row->figures->migrations);
			qp_table_add_number(table, (int64_t)sums->ready_ns);
			add_durations(table, &sums->contrast.migrated);
			add_durations(table, &sums->contrast.stayed);
			qp_table_add_text(table, row->function->name);
			qp_table_add_text(table, row->label);
		}
		qp_durations_clear(&sums->contrast.migrated);
		qp_durations_clear(&sums->contrast.stayed);
	}
	qp_table_sort(table, "migrations");
	return table;
}

static int compare_pairs(gconstpointer left, gconstpointer right)
{
	const struct qp_cpu_pair *a = left;
	const struct qp_cpu_pair *b = right;
	return a->from_cpu != b->from_cpu ? a->from_cpu - b->from_cpu : a->to_cpu - b->to_cpu;
}

GArray *qp_migration_pairs(const struct qp_host_migrations *host)
{
	GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct qp_cpu_pair));
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH_VALUE(const struct qp_listed_migration, entry, host->migrations) {
		struct qp_cpu_pair pair = { entry->migration.from_cpu, entry->migration.to_cpu, 0 };
		gpointer key =
			GUINT_TO_POINTER((guint)pair.from_cpu * QP_MAX_CPUS + (guint)pair.to_cpu);
		if (!g_hash_table_contains(places, key)) {
			g_hash_table_insert(places, key, GUINT_TO_POINTER(pairs->len));
			g_array_append_val(pairs, pair);
		}
		guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
		g_array_index(pairs, struct qp_cpu_pair, place).migrations++;
	}
	g_array_sort(pairs, compare_pairs);
	return pairs;
}

struct qp_table *qp_migration_pair_table(const GPtrArray *hosts)
{
	static const struct qp_column columns[] = {
		HOST_COLUMNS,
		{ "from_cpu", "From", QP_COLUMN_ID, QP_ALWAYS },
		{ "to_cpu", "To", QP_COLUMN_ID, QP_ALWAYS },
		{ "migrations", "Migr", QP_COLUMN_COUNT, QP_ALWAYS },
		{ 0 },
	};
	struct qp_table *table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_host_migrations, host, hosts) {
		g_autoptr(GArray) pairs = qp_migration_pairs(host);
		QP_FOR_EACH_VALUE(const struct qp_cpu_pair, pair, pairs) {
			qp_table_add_row(table, NULL);
			add_host(table, qp_model_facts(host->model)->host, hosts->len);
			qp_table_add_number(table, pair->from_cpu);
			qp_table_add_number(table, pair->to_cpu);
			qp_table_add_number(table, (int64_t)pair->migrations);
		}
	}
	qp_table_sort(table, "migrations");
	return table;
}

struct qp_table *qp_ping_pong_table(const GPtrArray *hosts)
{
	static const struct qp_column columns[] = {
		HOST_COLUMNS,
		{ "migrations", "Migr", QP_COLUMN_COUNT, QP_ALWAYS },
		{ "cpu", "CPU", QP_COLUMN_ID, QP_ALWAYS },
		{ "other_cpu", "CPU", QP_COLUMN_ID, QP_ALWAYS },
		{ "mean_stay_ns", "Mean-stay", QP_COLUMN_DURATION, QP_ALWAYS },
		{ "ready_ns", "Ready", QP_COLUMN_DURATION, QP_ALWAYS },
		THREAD_COLUMNS,
		{ 0 },
	};
	struct qp_table *table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_host_migrations, host, hosts) {
		QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(host->model)) {
			const struct qp_thread_moves *moves =
				qp_sparse_at(host->threads, thread->index);
			QP_FOR_EACH_VALUE(const struct qp_ping_pong, found, moves->ping_pongs) {
				qp_table_add_row(table, thread);
				add_host(table, qp_model_facts(host->model)->host, hosts->len);
				qp_table_add_number(table, (int64_t)found->migrations);
				qp_table_add_number(table, found->cpus[0]);
				qp_table_add_number(table, found->cpus[1]);
				qp_table_add_number(table,
						    (int64_t)(found->stay_ns / found->stays));
				qp_table_add_number(table, (int64_t)found->ready_ns);
				add_thread(table, thread);
			}
		}
	}
	qp_table_sort(table, "migrations");
	return table;
}

static char *describe_cpus(const struct qp_thread *thread, const GArray *running_ns)
{
	GString *text = g_string_new(NULL);
	for (guint cpu = 0; running_ns && cpu < running_ns->len; cpu++) {
		uint64_t ns = g_array_index(running_ns, uint64_t, cpu);
		if (ns)
			g_string_append_printf(text, "%s%u: %s (%.0f%%)", text->len ? ", " : "",
					       cpu, qp_duration_format(ns).text,
					       100 * (double)ns /
						       (double)thread->times.ns[QP_RUNNING]);
	}
	return g_string_free(text, FALSE);
}

struct qp_table *qp_migration_thread_table(const GPtrArray *hosts, bool migrated_only)
{
	static const struct qp_column columns[] = {
		HOST_COLUMNS,
		{ "migrations", "Migr", QP_COLUMN_COUNT, QP_ALWAYS },
		{ "ready_ns", "Ready", QP_COLUMN_DURATION, QP_ALWAYS },
		THREAD_COLUMNS,
		{ NULL, "Running on each CPU", QP_COLUMN_TEXT, QP_ALWAYS },
		{ 0 },
	};
	struct qp_table *table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_host_migrations, host, hosts) {
		g_autoptr(GPtrArray) threads = qp_model_listed_threads(host->model);
		/* The rows point into the array, so it must have stopped growing. */
		qp_sparse_at(host->threads, qp_model_threads(host->model)->len);
		QP_FOR_EACH(const struct qp_thread, thread, threads) {
			if (migrated_only && !thread->migrations)
				continue;
			const struct qp_thread_moves *moves =
				qp_sparse_at(host->threads, thread->index);
			g_autofree char *cpus = describe_cpus(thread, moves->running_ns);
			qp_table_add_row(table, moves);
			add_host(table, qp_model_facts(host->model)->host, hosts->len);
			qp_table_add_number(table, (int64_t)thread->migrations);
			qp_table_add_number(table, (int64_t)moves->ready_ns);
			add_thread(table, thread);
			qp_table_add_text(table, cpus);
		}
	}
	qp_table_sort(table, "migrations");
	return table;
}
