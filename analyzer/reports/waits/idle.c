/*
 * No event says that a thread has nothing to do, so the shape of its calls must. A worker's stack
 * begins with calls that last as long as it does. It is idle when it waits right there, or in the
 * one call next to them that it keeps waiting in, while it does its work in others.
 */
#include "analyzer/reports/containers.h"
#include "analyzer/reports/stacks.h"
#include "analyzer/reports/waits/pairs.h"
#include "common/loops.h"

#define LIFELONG_PART 0.75
#define WORKING_PART 0.5

/* The threads that waited under one outermost function. */
struct crew {
	GHashTable *threads;
	struct qp_times times;
};

/* A thread's waits under one call that might be where it fetches work. */
struct candidate {
	const struct qp_thread *thread;
	const struct qp_stack *call;
	uint64_t count, ns;
};

static const void *keep_outermost(void *unused G_GNUC_UNUSED, const void *of_caller,
				  const struct qp_stack *stack)
{
	return of_caller ? of_caller : stack->function;
}

static void destroy_crew(gpointer data)
{
	struct crew *crew = data;
	g_hash_table_destroy(crew->threads);
	g_free(crew);
}

/* `outermost` gets the outermost function of each stack, which is the key of its crew. */
static GHashTable *find_crews(const GPtrArray *pairs, GHashTable *outermost)
{
	GHashTable *crews = g_hash_table_new_full(NULL, NULL, NULL, destroy_crew);
	QP_FOR_EACH(const struct qp_wait_pair, pair, pairs) {
		if (!pair->stack)
			continue;
		const void *function =
			qp_stack_derive(outermost, pair->stack, keep_outermost, NULL);
		struct crew *crew = g_hash_table_lookup(crews, function);
		if (!crew) {
			crew = g_new0(struct crew, 1);
			crew->threads = g_hash_table_new(NULL, NULL);
			g_hash_table_insert(crews, (gpointer)function, crew);
		}
		if (g_hash_table_add(crew->threads, (gpointer)pair->thread))
			qp_times_add(&crew->times, &pair->thread->times);
	}
	return crews;
}

static double mean_call_ns(const struct qp_function *function, const struct crew *crew)
{
	const struct qp_figures *figures = &function->figures;
	uint64_t calls = figures->durations.count + figures->incomplete;
	return (double)qp_times_wall(&figures->total) /
	       (double)MAX(calls, g_hash_table_size(crew->threads));
}

static bool is_lifelong(const struct qp_stack *call, const struct crew *crew)
{
	/* What the loader does before main() can take longer than main(). */
	if (!g_strcmp0(call->function->name, "main"))
		return true;
	double life_ns = call->caller ? mean_call_ns(call->caller->function, crew)
				      : (double)qp_times_wall(&crew->times) /
						g_hash_table_size(crew->threads);
	return mean_call_ns(call->function, crew) >= LIFELONG_PART * life_ns;
}

/* The outermost call that is not lifelong, or NULL. */
static const void *first_passing_call(void *crew, const void *of_caller,
				      const struct qp_stack *stack)
{
	return of_caller || is_lifelong(stack, crew) ? of_caller : stack;
}

static bool does_the_work(const struct qp_stack *call, const struct crew *crew)
{
	const struct qp_times *all =
		call->caller ? &call->caller->function->figures.total : &crew->times;
	return (double)call->function->figures.total.ns[QP_RUNNING] >=
	       WORKING_PART * (double)all->ns[QP_RUNNING];
}

static bool may_be_idle(const struct qp_wait_pair *pair)
{
	enum qp_cause_kind kind = pair->ending.kind;
	return kind != QP_CAUSE_PREEMPTED && kind != QP_CAUSE_READY &&
	       kind != QP_CAUSE_WAKEUP_LATENCY && !pair->uninterruptible &&
	       !qp_syscall_waits_for_lock(pair->syscall);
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

static struct candidate *add_candidate(GHashTable *candidates, const struct qp_wait_pair *pair,
				       const struct qp_stack *call)
{
	struct candidate like = { .thread = pair->thread, .call = call };
	struct candidate *candidate = qp_set_find_or_copy(candidates, &like, sizeof(like));
	candidate->count += pair->count;
	candidate->ns += pair->ns;
	return candidate;
}

void qp_mark_idle_waits(const GPtrArray *pairs)
{
	g_autoptr(GHashTable) outermost = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) passing = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) crews = find_crews(pairs, outermost);
	g_autoptr(GHashTable) candidates =
		g_hash_table_new_full(hash_candidate, is_same_candidate, g_free, NULL);
	g_autoptr(GHashTable) candidate_of_pair = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) longest_of_thread = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(struct qp_wait_pair, pair, pairs) {
		if (!may_be_idle(pair))
			continue;
		struct crew *crew =
			g_hash_table_lookup(crews, g_hash_table_lookup(outermost, pair->stack));
		const struct qp_stack *call =
			qp_stack_derive(passing, pair->stack, first_passing_call, crew);
		pair->idle = !call;
		if (!call || does_the_work(call, crew))
			continue;
		struct candidate *candidate = add_candidate(candidates, pair, call);
		const struct candidate *longest =
			g_hash_table_lookup(longest_of_thread, pair->thread);
		g_hash_table_insert(candidate_of_pair, pair, candidate);
		if (candidate->count > 1 && (!longest || candidate->ns > longest->ns))
			g_hash_table_insert(longest_of_thread, (gpointer)pair->thread, candidate);
	}
	QP_FOR_EACH(struct qp_wait_pair, pair, pairs) {
		const struct candidate *candidate = g_hash_table_lookup(candidate_of_pair, pair);
		if (candidate)
			pair->idle =
				candidate == g_hash_table_lookup(longest_of_thread, pair->thread);
	}
}
