#include "analyzer/query/migrations.h"

#include "analyzer/store/schedule.h"
#include "common/containers.h"
#include "common/duration.h"
#include "common/loops.h"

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

static void count_streak(struct qp_listed_migration *first, struct qp_thread_moves *moves)
{
	for (struct qp_listed_migration *entry = first; entry < first + QP_PING_PONG_MIGRATIONS;
	     entry++) {
		if (entry->ping_pong)
			continue;
		entry->ping_pong = true;
		struct qp_ping_pong *ping_pong = find_ping_pong(moves, &entry->migration);
		ping_pong->migrations++;
		ping_pong->ready_ns += entry->migration.ready_ns;
		if (entry > first) {
			ping_pong->stays++;
			ping_pong->stay_ns +=
				entry->migration.time_ns - entry[-1].migration.time_ns;
		}
	}
}

static bool undoes(const struct qp_migration *migration, const struct qp_migration *previous)
{
	return migration->from_cpu == previous->to_cpu && migration->to_cpu == previous->from_cpu &&
	       migration->time_ns - previous->time_ns <= QP_PING_PONG_STAY_MS * QP_MS;
}

/* One thread's lanes, as they are read. */
struct scan {
	struct qp_host_migrations *host;
	const struct qp_thread *thread;
	struct qp_thread_moves *moves;
	uint64_t streak_length; /* of its latest migrations that went to and fro */
};

static void add_migration(void *data, const struct qp_item *item)
{
	struct scan *scan = data;
	GArray *all = scan->host->migrations;
	struct qp_listed_migration entry = {
		qp_migration_of_item(scan->host->store, scan->thread, item),
		.host = (const char *const *)&qp_model_facts(scan->host->model)->host,
	};
	g_array_append_val(all, entry);
	struct qp_listed_migration *newest =
		&g_array_index(all, struct qp_listed_migration, all->len - 1);
	scan->moves->ready_ns += entry.migration.ready_ns;
	if (scan->streak_length && !undoes(&entry.migration, &newest[-1].migration))
		scan->streak_length = 0;
	if (++scan->streak_length >= QP_PING_PONG_MIGRATIONS)
		count_streak(newest + 1 - QP_PING_PONG_MIGRATIONS, scan->moves);
}

static void add_running(void *data, const struct qp_item *item)
{
	const struct scan *scan = data;
	struct qp_stored_span span = qp_span_of_item(scan->host->store, QP_RUNNING, item);
	if (span.cpu < 0 || span.cpu >= QP_MAX_CPUS)
		return;
	if (!scan->moves->running_ns)
		scan->moves->running_ns = qp_sparse_create(sizeof(uint64_t), NULL);
	*(uint64_t *)qp_sparse_at(scan->moves->running_ns, (guint)span.cpu) +=
		qp_interval_length(span.during);
}

static void scan_lane(struct scan *scan, enum qp_lane_kind kind, qp_visit_item *visit)
{
	const struct qp_lane *lane =
		qp_group_lane(qp_groups_at(scan->host->store->threads, scan->thread->index), kind);
	if (lane && scan->thread->selected)
		qp_lane_scan(lane, &QP_WHOLE_WINDOW, UINT64_MAX, visit, scan);
}

bool qp_migrations_finish(const GPtrArray *hosts, GError **error)
{
	QP_FOR_EACH(struct qp_host_migrations, host, hosts) {
		if (!qp_host_store_finish(host->store, error))
			return false;
		QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(host->model)) {
			struct scan scan = { host, thread,
					     qp_sparse_at(host->threads, thread->index), 0 };
			scan_lane(&scan, QP_LANE_MIGRATIONS, add_migration);
			scan_lane(&scan, (enum qp_lane_kind)QP_RUNNING, add_running);
		}
	}
	return true;
}

static void on_call(void *data, const struct qp_call *call)
{
	struct qp_host_migrations *host = data;
	struct qp_call_contrast *contrast = qp_sparse_at(host->contrasts, call->function->index);
	if (call->complete)
		qp_durations_add(call->migrations ? &contrast->migrated : &contrast->stayed,
				 call->end_ns - call->begin_ns);
}

static void on_plain_calls(void *data, const struct qp_plain_calls *calls)
{
	struct qp_host_migrations *host = data;
	const struct qp_function *function = NULL;
	struct qp_call_contrast *contrast = NULL;
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++) {
		if (!contrast || call->function != function)
			contrast = qp_sparse_at(host->contrasts, call->function->index);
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

static void destroy_host(gpointer data)
{
	struct qp_host_migrations *host = data;
	qp_host_store_destroy(host->store);
	g_array_unref(host->migrations);
	g_array_unref(host->contrasts);
	g_array_unref(host->threads);
	g_free(host);
}

GPtrArray *qp_migrations_create(void)
{
	return g_ptr_array_new_with_free_func(destroy_host);
}

void qp_migrations_prepare(void *hosts, struct qp_model *model)
{
	static const struct qp_observer observer = {
		.on_call = on_call,
		.on_plain_calls = on_plain_calls,
	};
	struct qp_host_migrations *host = g_new(struct qp_host_migrations, 1);
	*host = (struct qp_host_migrations){
		.model = model,
		.store = qp_host_store_create(model, &(struct qp_store_plan){ 0 }),
		.migrations = g_array_new(FALSE, FALSE, sizeof(struct qp_listed_migration)),
		.contrasts = qp_sparse_create(sizeof(struct qp_call_contrast), clear_contrast),
		.threads = qp_sparse_create(sizeof(struct qp_thread_moves), clear_moves),
	};
	g_ptr_array_add(hosts, host);
	qp_model_observe(model, &observer, host);
}
