/*
 * No event says that a thread has nothing to do, so the shape of its calls must. A worker's stack
 * begins with calls that last as long as it does. It is idle when it waits right there, or in the
 * one call next to them that it keeps waiting in, while it does its work in others.
 * A call can also last that long because it is slow, so a sleep there is idle only in a loop.
 *
 * Samples do not show how long calls last. A sampled thread is idle where it waits for events, or
 * if it has no such place, where it waits longest. But a server may wait for a lock just as for a
 * request, so such a place is not idle if it lies deeper, in the calls that do the work.
 */
#include "analyzer/query/stack_folding.h"
#include "analyzer/query/waits.h"
#include "common/containers.h"
#include "common/loops.h"

#define LIFELONG_PART 0.75
#define WORKING_PART 0.5
#define OTHER_LOOP_PART 4
/* So many waits show a loop even where its work is in no recorded call. */
#define MANY_TURNS 10

/* A sample or a backtrace does not show how long its calls last. */
static bool lacks_calls(const struct qp_blame *blame)
{
	return blame->estimated || (blame->stack && !blame->thread->has_calls);
}

/* The threads that waited under one outermost function. */
struct pool {
	GHashTable *threads;
	struct qp_times times;
};

/* A thread's waits under one call that might be where it fetches work. */
struct candidate {
	const struct qp_thread *thread;
	const struct qp_stack *call;
	uint64_t count, ns;
	bool waits_for_events;
};

static const void *keep_outermost(void *unused G_GNUC_UNUSED, const void *of_caller,
				  const struct qp_stack *stack)
{
	return of_caller ? of_caller : stack->function;
}

static void destroy_pool(gpointer data)
{
	struct pool *pool = data;
	g_hash_table_destroy(pool->threads);
	g_free(pool);
}

/* `outermost` gets the outermost function of each stack, which is the key of its pool. */
static GHashTable *find_pools(const GPtrArray *waits, GHashTable *outermost)
{
	GHashTable *pools = g_hash_table_new_full(NULL, NULL, NULL, destroy_pool);
	QP_FOR_EACH(const struct qp_wait, wait, waits) {
		if (!wait->blame.stack || lacks_calls(&wait->blame))
			continue;
		const void *function =
			qp_stack_derive(outermost, wait->blame.stack, keep_outermost, NULL);
		struct pool *pool = g_hash_table_lookup(pools, function);
		if (!pool) {
			pool = g_new0(struct pool, 1);
			pool->threads = g_hash_table_new(NULL, NULL);
			g_hash_table_insert(pools, (gpointer)function, pool);
		}
		if (g_hash_table_add(pool->threads, (gpointer)wait->blame.thread))
			qp_times_add(&pool->times, &wait->blame.thread->times);
	}
	return pools;
}

static uint64_t calls_of(const struct qp_function *function)
{
	return function->figures.durations.count + function->figures.incomplete;
}

static double mean_call_ns(const struct qp_function *function, const struct pool *pool)
{
	return (double)qp_times_wall(&function->figures.total) /
	       (double)MAX(calls_of(function), g_hash_table_size(pool->threads));
}

static bool is_main(const struct qp_stack *call)
{
	return !g_strcmp0(qp_function_original(call->function)->name, "main");
}

static bool is_lifelong(const struct qp_stack *call, const struct pool *pool)
{
	/* What the loader does before main() can take longer than main(). */
	if (is_main(call))
		return true;
	double life_ns = call->caller ? mean_call_ns(call->caller->function, pool)
				      : (double)qp_times_wall(&pool->times) /
						g_hash_table_size(pool->threads);
	return mean_call_ns(call->function, pool) >= LIFELONG_PART * life_ns;
}

/* The outermost call that is not lifelong, or NULL. */
static const void *first_passing_call(void *pool, const void *of_caller,
				      const struct qp_stack *stack)
{
	return of_caller || is_lifelong(stack, pool) ? of_caller : stack;
}

static bool does_the_work(const struct qp_stack *call, const struct pool *pool)
{
	const struct qp_times *all =
		call->caller ? &call->caller->function->figures.total : &pool->times;
	return (double)call->function->figures.total.ns[QP_RUNNING] >=
	       WORKING_PART * (double)all->ns[QP_RUNNING];
}

static bool is_among(const char *syscall, const char *const *names)
{
	return syscall && g_strv_contains(names, syscall);
}

static bool waits_for_disk(const struct qp_blame *blame)
{
	static const char *const syscalls[] = { "fsync",   "fdatasync",       "sync",
						"syncfs",  "sync_file_range", "msync",
						"pread64", "pwrite64",        "preadv",
						"pwritev", "preadv2",         "pwritev2",
						NULL };
	return blame->uninterruptible || is_among(blame->syscall, syscalls) ||
	       (blame->kind == QP_CAUSE_IO && blame->device &&
		(g_str_has_prefix(blame->device, "BLOCK") ||
		 g_str_has_prefix(blame->device, "jbd2/")));
}

bool qp_wait_is_an_event_loops(const struct qp_blame *blame)
{
	static const char *const syscalls[] = { "epoll_wait", "epoll_pwait", "epoll_pwait2",
						"poll",       "ppoll",       "select",
						"pselect6",   "accept",      "accept4",
						NULL };
	return (blame->estimated || !blame->thread->has_calls) &&
	       is_among(blame->syscall, syscalls);
}

static bool may_be_idle(const struct qp_wait *wait)
{
	const struct qp_blame *blame = &wait->blame;
	return blame->state == QP_BLOCKED && blame->kind != QP_CAUSE_PROFILER &&
	       blame->kind != QP_CAUSE_PAGE_FAULT && !waits_for_disk(blame) &&
	       !qp_syscall_waits_for_lock(blame->syscall);
}

/* Whether it is for time to pass, as far as the trace shows, and so not for work. */
static bool may_be_sleep(const struct qp_blame *blame)
{
	if (blame->syscall)
		return qp_syscall_is_sleep(blame->syscall);
	return blame->kind == QP_CAUSE_TIMER || blame->kind == QP_CAUSE_TIMER_LATE ||
	       blame->kind == QP_CAUSE_BLOCKED;
}

static bool is_start_routine(const struct qp_thread *thread, const struct qp_stack *call)
{
	return is_main(call) || (!call->caller && thread->tid != thread->pid);
}

/* A loop waits again and again, and calls something for each turn. */
static bool is_loop(const struct candidate *place)
{
	const struct qp_function *function = place->call->function;
	const struct qp_figures *figures = &function->figures;
	uint64_t callees = figures->callees + figures->dropped_calls + figures->excluded_calls;
	return place->count >= MANY_TURNS ||
	       (place->count > 1 && callees >= place->count * MAX(calls_of(function), 1));
}

static guint hash_candidate(gconstpointer key)
{
	const struct candidate *candidate = key;
	return candidate->thread->index * 40503 + candidate->call->index;
}

static gboolean is_same_candidate(gconstpointer left, gconstpointer right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;
	return a->thread == b->thread && a->call == b->call;
}

static struct candidate *add_candidate(GHashTable *candidates, const struct qp_wait *wait,
				       const struct qp_stack *call)
{
	struct candidate like = { .thread = wait->blame.thread, .call = call };
	struct candidate *candidate = qp_set_find_or_copy(candidates, &like, sizeof(like));
	/* The late end of a sleep is no second wait. */
	candidate->count += wait->blame.kind == QP_CAUSE_TIMER_LATE ? 0 : wait->count;
	candidate->ns += wait->ns;
	candidate->waits_for_events |= qp_wait_is_an_event_loops(&wait->blame);
	return candidate;
}

static bool is_likelier(const struct candidate *candidate, const struct candidate *best)
{
	if (best && candidate->waits_for_events != best->waits_for_events)
		return candidate->waits_for_events;
	return !best || candidate->ns > best->ns;
}

/* A loop may wait for events at several places, each for a good part of the time. */
static bool is_idle(const struct candidate *candidate, const struct candidate *best)
{
	return candidate == best ||
	       (best && candidate->waits_for_events && candidate->ns >= best->ns / OTHER_LOOP_PART);
}

static bool may_fetch_requests(const struct candidate *candidate, const struct candidate *best)
{
	if (!candidate->waits_for_events || candidate->count < MANY_TURNS)
		return false;
	if (best && candidate->call->depth == best->call->depth)
		return candidate->count > best->count;
	return !best || candidate->call->depth < best->call->depth;
}

/* `fetching` may be NULL. The two stacks are compared at the calls where they part. */
static bool is_amid_work(const struct candidate *candidate, const struct candidate *fetching)
{
	const struct qp_stack *own = candidate->call;
	if (!fetching || !candidate->waits_for_events || own->depth <= fetching->call->depth ||
	    fetching->count < candidate->count / OTHER_LOOP_PART)
		return false;
	const struct qp_stack *other = fetching->call;
	while (own->depth > other->depth)
		own = own->caller;
	while (own->caller != other->caller) {
		own = own->caller;
		other = other->caller;
	}
	return own->caller && WORKING_PART * (double)own->function->figures.total.ns[QP_RUNNING] >
				      (double)other->function->figures.total.ns[QP_RUNNING];
}

/* Of each thread, its likeliest candidate. Those amid work are taken out of the table. */
static GHashTable *choose_best(const GPtrArray *waits, GHashTable *candidate_of_wait)
{
	g_autoptr(GHashTable) fetching = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct qp_wait, wait, waits) {
		struct candidate *candidate = g_hash_table_lookup(candidate_of_wait, wait);
		if (candidate &&
		    may_fetch_requests(candidate, g_hash_table_lookup(fetching, candidate->thread)))
			g_hash_table_insert(fetching, (gpointer)candidate->thread, candidate);
	}
	GHashTable *best = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct qp_wait, wait, waits) {
		struct candidate *candidate = g_hash_table_lookup(candidate_of_wait, wait);
		if (!candidate)
			continue;
		if (is_amid_work(candidate, g_hash_table_lookup(fetching, candidate->thread)))
			g_hash_table_remove(candidate_of_wait, wait);
		else if ((candidate->count > 1 || lacks_calls(&wait->blame)) &&
			 is_likelier(candidate, g_hash_table_lookup(best, candidate->thread)))
			g_hash_table_insert(best, (gpointer)candidate->thread, candidate);
	}
	return best;
}

void qp_mark_idle_waits(const GPtrArray *waits)
{
	g_autoptr(GHashTable) outermost = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) passing = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) pools = find_pools(waits, outermost);
	g_autoptr(GHashTable) candidates =
		g_hash_table_new_full(hash_candidate, is_same_candidate, g_free, NULL);
	g_autoptr(GHashTable) candidate_of_wait = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) place_of_sleep = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(struct qp_wait, wait, waits) {
		const struct qp_blame *blame = &wait->blame;
		if (!may_be_idle(wait))
			continue;
		const struct qp_stack *call = blame->stack;
		struct pool *pool =
			g_hash_table_lookup(pools, g_hash_table_lookup(outermost, call));
		if (!lacks_calls(blame))
			call = qp_stack_derive(passing, call, first_passing_call, pool);
		wait->idle = !call;
		if (!call && blame->stack && !is_start_routine(blame->thread, blame->stack)) {
			struct candidate *place = add_candidate(candidates, wait, blame->stack);
			if (may_be_sleep(blame))
				g_hash_table_insert(place_of_sleep, wait, place);
		}
		if (!call || (!lacks_calls(blame) && does_the_work(call, pool)))
			continue;
		g_hash_table_insert(candidate_of_wait, wait, add_candidate(candidates, wait, call));
	}
	g_autoptr(GHashTable) best_of_thread = choose_best(waits, candidate_of_wait);
	QP_FOR_EACH(struct qp_wait, wait, waits) {
		const struct candidate *candidate = g_hash_table_lookup(candidate_of_wait, wait);
		const struct candidate *place = g_hash_table_lookup(place_of_sleep, wait);
		if (place)
			wait->idle = is_loop(place);
		else if (candidate)
			wait->idle = is_idle(
				candidate, g_hash_table_lookup(best_of_thread, wait->blame.thread));
	}
}
