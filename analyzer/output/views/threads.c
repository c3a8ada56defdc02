/* The view of each thread's time in each state. */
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
	{ "name", "Thread", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static void add_row(struct qp_table *table, const struct qp_thread *thread, const char *host,
		    bool shows_host)
{
	qp_table_add_row(table, thread);
	qp_table_add_text(table, host);
	qp_table_add_text(table, shows_host ? host : NULL);
	if (thread->pid)
		qp_table_add_number(table, thread->pid);
	else
		qp_table_add_blank(table);
	qp_table_add_number(table, thread->tid);
	qp_table_add_number(table, (int64_t)qp_times_wall(&thread->times));
	qp_table_add_states(table, &thread->times);
	qp_table_add_number(table, (int64_t)thread->switches);
	qp_table_add_number(table, (int64_t)thread->migrations);
	qp_table_add_text(table, thread->name);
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
