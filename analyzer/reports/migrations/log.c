#include "analyzer/reports/migrations/log.h"

#include "analyzer/reports/containers.h"
#include "analyzer/reports/migrations/migrations.h"
#include "common/duration.h"

static struct qp_logged_migration *logged(const struct qp_migration_log *log, guint place)
{
	return &g_array_index(log->migrations, struct qp_logged_migration, place);
}

static struct qp_ping_pong *find_ping_pong(struct qp_thread_moves *moves,
					   const struct qp_migration *migration)
{
	struct qp_ping_pong wanted = { .cpus = { MIN(migration->from_cpu, migration->to_cpu),
						 MAX(migration->from_cpu, migration->to_cpu) } };
	if (!moves->ping_pongs)
		moves->ping_pongs = g_array_new(FALSE, FALSE, sizeof(wanted));
	QP_FOR_EACH_VALUE(struct qp_ping_pong, known, moves->ping_pongs)
		if (known->cpus[0] == wanted.cpus[0] && known->cpus[1] == wanted.cpus[1])
			return known;
	g_array_append_val(moves->ping_pongs, wanted);
	return &g_array_index(moves->ping_pongs, struct qp_ping_pong, moves->ping_pongs->len - 1);
}

static void count_streak(struct qp_migration_log *log, struct qp_thread_moves *moves)
{
	for (int i = 0; i < QP_PING_PONG_MIGRATIONS; i++) {
		struct qp_logged_migration *entry = logged(log, moves->streak[i]);
		if (entry->ping_pong)
			continue;
		entry->ping_pong = true;
		struct qp_ping_pong *ping_pong = find_ping_pong(moves, &entry->migration);
		ping_pong->migrations++;
		ping_pong->ready_ns += entry->migration.ready_ns;
		if (i) {
			ping_pong->stays++;
			ping_pong->stay_ns += entry->migration.time_ns -
					      logged(log, moves->streak[i - 1])->migration.time_ns;
		}
	}
}

static bool undoes(const struct qp_migration *migration, const struct qp_migration *previous)
{
	return migration->from_cpu == previous->to_cpu && migration->to_cpu == previous->from_cpu &&
	       migration->time_ns - previous->time_ns <= QP_PING_PONG_STAY_MS * QP_MS;
}

static void on_migration(void *data, const struct qp_migration *migration)
{
	enum {
		NEWEST = QP_PING_PONG_MIGRATIONS - 1
	};
	struct qp_migration_log *log = data;
	struct qp_logged_migration entry = { *migration,
					     (const char *const *)&qp_model_facts(log->model)->host,
					     false };
	g_array_append_val(log->migrations, entry);

	struct qp_thread_moves *moves = qp_sparse_at(log->threads, migration->thread->index);
	moves->ready_ns += migration->ready_ns;
	if (!undoes(migration, &logged(log, moves->streak[NEWEST])->migration))
		moves->streak_length = 0;
	for (int i = 0; i < NEWEST; i++)
		moves->streak[i] = moves->streak[i + 1];
	moves->streak[NEWEST] = log->migrations->len - 1;
	if (++moves->streak_length >= QP_PING_PONG_MIGRATIONS)
		count_streak(log, moves);
}

static void on_span(void *data, const struct qp_span *span)
{
	struct qp_migration_log *log = data;
	if (span->state != QP_RUNNING || !span->thread->selected || span->cpu < 0 ||
	    span->cpu >= QP_MAX_CPUS)
		return;
	struct qp_thread_moves *moves = qp_sparse_at(log->threads, span->thread->index);
	if (!moves->running_ns)
		moves->running_ns = qp_sparse_create(sizeof(uint64_t), NULL);
	*(uint64_t *)qp_sparse_at(moves->running_ns, (guint)span->cpu) +=
		span->end_ns - span->begin_ns;
}

static void on_call(void *data, const struct qp_call *call)
{
	struct qp_migration_log *log = data;
	struct qp_call_contrast *contrast = qp_sparse_at(log->contrasts, call->function->index);
	if (call->complete)
		qp_durations_add(call->migrations ? &contrast->migrated : &contrast->stayed,
				 call->end_ns - call->begin_ns);
}

static void on_plain_calls(void *data, const struct qp_plain_calls *calls)
{
	struct qp_migration_log *log = data;
	const struct qp_function *function = NULL;
	struct qp_call_contrast *contrast = NULL;
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++) {
		if (!contrast || call->function != function)
			contrast = qp_sparse_at(log->contrasts, call->function->index);
		function = call->function;
		qp_durations_add(&contrast->stayed, call->end_ns - call->begin_ns);
	}
}

static void clear_contrast(gpointer data)
{
	struct qp_call_contrast *contrast = data;
	qp_durations_clear(&contrast->migrated);
	qp_durations_clear(&contrast->stayed);
}

static void clear_moves(gpointer data)
{
	struct qp_thread_moves *moves = data;
	g_clear_pointer(&moves->running_ns, g_array_unref);
	g_clear_pointer(&moves->ping_pongs, g_array_unref);
}

static void destroy_log(gpointer data)
{
	struct qp_migration_log *log = data;
	g_array_unref(log->migrations);
	g_array_unref(log->contrasts);
	g_array_unref(log->threads);
	g_free(log);
}

GPtrArray *qp_migration_logs_create(void)
{
	return g_ptr_array_new_with_free_func(destroy_log);
}

void qp_migration_logs_prepare(void *logs, struct qp_model *model)
{
	static const struct qp_observer observer = {
		.on_call = on_call,
		.on_plain_calls = on_plain_calls,
		.on_migration = on_migration,
		.on_span = on_span,
	};
	struct qp_migration_log *log = g_new(struct qp_migration_log, 1);
	*log = (struct qp_migration_log){
		.model = model,
		.migrations = g_array_new(FALSE, FALSE, sizeof(struct qp_logged_migration)),
		.contrasts = qp_sparse_create(sizeof(struct qp_call_contrast), clear_contrast),
		.threads = qp_sparse_create(sizeof(struct qp_thread_moves), clear_moves),
	};
	g_ptr_array_add(logs, log);
	qp_model_observe(model, &observer, log);
}
