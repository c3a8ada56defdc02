#include "analyzer/query/locks.h"

#include "common/loops.h"
#include "common/numbers.h"

struct place {
	struct qp_lock_place place;
	const GPtrArray *list; /* that owns it */
};

struct summing {
	GPtrArray *locks;
	GHashTable *lock_set, *place_set;
	GHashTable *profiled;    /* pids */
	struct qp_interval span; /* that is being walked */
};

static guint hash_lock(gconstpointer key)
{
	const struct qp_lock *lock = key;
	return (guint)(lock->address >> 2) * 31 + (guint)lock->pid;
}

static gboolean is_same_lock(gconstpointer left, gconstpointer right)
{
	const struct qp_lock *a = left, *b = right;
	return a->pid == b->pid && a->address == b->address && g_str_equal(a->syscall, b->syscall);
}

static guint hash_place(gconstpointer key)
{
	const struct place *place = key;
	return (g_direct_hash(place->list) * 31 + g_direct_hash(place->place.stack)) * 31 +
	       g_str_hash(place->place.thread->name);
}

static gboolean is_same_place(gconstpointer left, gconstpointer right)
{
	const struct place *a = left, *b = right;
	return a->list == b->list && a->place.stack == b->place.stack &&
	       a->place.estimated == b->place.estimated &&
	       g_str_equal(a->place.thread->name, b->place.thread->name);
}

static void destroy_lock(gpointer data)
{
	struct qp_lock *lock = data;
	g_ptr_array_unref(lock->waiters);
	g_ptr_array_unref(lock->releasers);
	g_free(lock);
}

static struct qp_lock *find_lock(struct summing *summing, const struct qp_blame *blame)
{
	struct qp_lock like = { blame->thread->pid, blame->lock, .syscall = blame->syscall };
	struct qp_lock *lock = g_hash_table_lookup(summing->lock_set, &like);
	if (lock)
		return lock;
	like.waiters = g_ptr_array_new_with_free_func(g_free);
	like.releasers = g_ptr_array_new_with_free_func(g_free);
	lock = g_memdup2(&like, sizeof(like));
	g_hash_table_add(summing->lock_set, lock);
	g_ptr_array_add(summing->locks, lock);
	return lock;
}

/* True if the wait is the longest so far. */
static bool add_time(struct qp_lock_time *time, struct qp_interval span, struct qp_interval piece)
{
	time->ns += qp_interval_length(piece);
	time->count += piece.begin_ns == span.begin_ns;
	if (qp_interval_length(span) <= time->max_ns)
		return false;
	time->max_ns = qp_interval_length(span);
	time->max_begin_ns = span.begin_ns;
	return true;
}

static void add_to_place(struct summing *summing, GPtrArray *list, struct qp_lock_place at,
			 struct qp_interval piece)
{
	struct place like = { at, list };
	struct place *place = g_hash_table_lookup(summing->place_set, &like);
	if (!place) {
		place = g_memdup2(&like, sizeof(like));
		g_hash_table_add(summing->place_set, place);
		g_ptr_array_add(list, place);
	}
	if (add_time(&place->place.waited, summing->span, piece))
		place->place.thread = at.thread;
}

static void add_piece(void *data, const struct qp_blame *blame, struct qp_interval piece)
{
	struct summing *summing = data;
	if (!qp_syscall_waits_for_lock(blame->syscall) ||
	    (g_hash_table_size(summing->profiled) &&
	     !g_hash_table_contains(summing->profiled, GINT_TO_POINTER(blame->thread->pid))))
		return;
	struct qp_lock *lock = find_lock(summing, blame);
	add_time(&lock->waited, summing->span, piece);
	add_to_place(summing, lock->waiters,
		     (struct qp_lock_place){ blame->thread, blame->stack,
					     .estimated = blame->estimated },
		     piece);
	if (blame->kind == QP_CAUSE_WAIT)
		add_to_place(summing, lock->releasers,
			     (struct qp_lock_place){ blame->other, .stack = blame->other_stack },
			     piece);
}

static int compare_places(gconstpointer left, gconstpointer right)
{
	return qp_larger_first((*(const struct qp_lock_place *const *)left)->waited.ns,
			       (*(const struct qp_lock_place *const *)right)->waited.ns);
}

GPtrArray *qp_locks_sum(const struct qp_host_store *store)
{
	g_autoptr(qp_page_cache) cache = qp_page_cache_create(store->spill);
	g_autoptr(GHashTable) lock_set = g_hash_table_new(hash_lock, is_same_lock);
	g_autoptr(GHashTable) place_set = g_hash_table_new(hash_place, is_same_place);
	g_autoptr(GHashTable) profiled = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(store->model))
		if (thread->selected &&
		    (thread->has_calls || thread->sampled || thread->has_backtraces))
			g_hash_table_add(profiled, GINT_TO_POINTER(thread->pid));
	struct summing summing = { g_ptr_array_new_with_free_func(destroy_lock), lock_set,
				   .place_set = place_set, .profiled = profiled };
	struct qp_walk walk = { { store, cache }, add_piece, .data = &summing };
	qp_walk_lane(&walk, (enum qp_lane_kind)QP_BLOCKED, &summing.span);
	QP_FOR_EACH(struct qp_lock, lock, summing.locks) {
		g_ptr_array_sort(lock->waiters, compare_places);
		g_ptr_array_sort(lock->releasers, compare_places);
	}
	return summing.locks;
}
