/* The view of each thread's time in each state. */
#include "analyzer/output/scheduling.h"
#include "analyzer/output/view.h"

static const struct qp_column columns[] = {
	{ "host", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ NULL, "Host", QP_COLUMN_TEXT, QP_IF_ANY },
	{ "pid", "PID", QP_COLUMN_ID, QP_ALWAYS },
	{ "tid", "TID", QP_COLUMN_ID, QP_ALWAYS },
	{ "wall_ns", "Wall", QP_COLUMN_DURATION, QP_ALWAYS },
	QP_STATE_COLUMNS,
	{ "switches", "Switches", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "migrations", "Migr", QP_COLUMN_COUNT, QP_ALWAYS },
	{ NULL, "Wake-p50", QP_COLUMN_DURATION, QP_IF_ANY },
	{ NULL, "Wake-p99", QP_COLUMN_DURATION, QP_IF_ANY },
	{ NULL, "Wake-max", QP_COLUMN_DURATION, QP_IF_ANY },
	{ NULL, "Faults", QP_COLUMN_COUNT, QP_IF_ANY },
	{ NULL, "Policy", QP_COLUMN_TEXT, QP_IF_ANY },
	{ NULL, "Prio", QP_COLUMN_TEXT, QP_IF_ANY },
	{ "name", "Thread", QP_COLUMN_TEXT, QP_ALWAYS },
	{ "page_faults", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "major_faults", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "policy", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "priority", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "nice", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "wakeups", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "wakeup_p50_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "wakeup_p99_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "wakeup_max_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ 0 },
};

static void add_number_if(struct qp_table *table, bool is_known, int64_t number)
{
	if (is_known)
		qp_table_add_number(table, number);
	else
		qp_table_add_blank(table);
}

/* The thread's name comes between the cells for people and those for programs. */
static void add_scheduling(struct qp_table *table, const struct qp_thread *thread)
{
	const char *policy = qp_policy_name(thread->policy);
	int real_time = qp_real_time_priority(thread->priority);
	int nice;
	bool is_fair = qp_nice_value(thread->priority, &nice);
	g_autofree char *priority = is_fair     ? g_strdup_printf("nice %d", nice)
				    : real_time ? g_strdup_printf("rt %d", real_time)
						: NULL;
	/* Only the recorded program's faults are counted. */
	add_number_if(table, thread->faults.count, (int64_t)thread->faults.count);
	qp_table_add_text(table, policy ? policy + strlen("SCHED_") : NULL);
	qp_table_add_text(table, priority);
	qp_table_add_text(table, thread->name);
	qp_table_add_number(table, (int64_t)thread->faults.count);
	qp_table_add_number(table, (int64_t)thread->faults.major);
	qp_table_add_text(table, policy);
	add_number_if(table, real_time, real_time);
	add_number_if(table, is_fair, nice);
}

static void add_latencies(struct qp_table *table, const struct qp_durations *latencies)
{
	add_number_if(table, latencies->count, (int64_t)qp_durations_percentile(latencies, 50));
	add_number_if(table, latencies->count, (int64_t)qp_durations_percentile(latencies, 99));
	add_number_if(table, latencies->count, (int64_t)latencies->max_ns);
}

static void add_row(struct qp_table *table, const struct qp_thread *thread, const char *host,
		    bool shows_host)
{
	qp_table_add_row(table, thread);
	qp_table_add_text(table, host);
	qp_table_add_text(table, shows_host ? host : NULL);
	add_number_if(table, thread->pid, thread->pid);
	qp_table_add_number(table, thread->tid);
	qp_table_add_number(table, (int64_t)qp_times_wall(&thread->times));
	qp_table_add_states(table, &thread->times);
	qp_table_add_number(table, (int64_t)thread->switches);
	qp_table_add_number(table, (int64_t)thread->migrations);
	add_latencies(table, &thread->wakeup_latencies);
	add_scheduling(table, thread);
	qp_table_add_number(table, (int64_t)thread->wakeup_latencies.count);
	add_latencies(table, &thread->wakeup_latencies);
}

struct qp_table *qp_thread_table(const struct qp_profile *profile, const char *sort)
{
	struct qp_table *table = qp_table_create(columns);
	QP_FOR_EACH(struct qp_model, model, profile->models) {
		g_autoptr(GPtrArray) threads = qp_model_listed_threads(model);
		QP_FOR_EACH(const struct qp_thread, thread, threads)
			add_row(table, thread, qp_model_facts(model)->host,
				profile->models->len > 1);
	}
	qp_table_sort(table, "running");
	qp_table_sort(table, sort);
	return table;
}

static void print(const struct qp_output *output, const GPtrArray *states G_GNUC_UNUSED)
{
	g_autoptr(qp_table) table = qp_thread_table(output->profile, output->sort);
	qp_table_print(table, output->format, output->limit, output->file);
}

const struct qp_view qp_threads_view = {
	.name = "threads",
	.help = "Time and states for each thread",
	.columns = columns,
	.print = print,
};
QP_VIEW(qp_threads_view);
