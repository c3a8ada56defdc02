#include "analyzer/query/tail.h"

#include <inttypes.h>

#include "analyzer/query/blame_sum.h"
#include "analyzer/query/revisit.h"
#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

/* So many of a stack's innermost calls may be the place of the extra time. */
#define MAX_PLACE_DEPTH 128

/* A cause while it is summed. */
struct open_cause {
	struct qp_tail_cause sum;
	uint64_t in_call_ns, typical_total_ns;
	struct qp_thread_set threads;
};

struct summing {
	struct qp_tail *tail;
	struct qp_blame_sum *slow, *typical;
	GHashTable *causes;  /* a set of struct open_cause, which it owns */
	GHashTable *by_link; /* of either sum */
	GPtrArray *in_call;  /* the causes that the present call has had */
};

static guint hash_cause(gconstpointer key)
{
	const struct qp_cause *cause = key;
	guint of_function = cause->stack ? qp_function_hash(cause->stack->function) : 0;
	return (qp_pool_hash(cause->thread) * 31 + of_function) * 31 + cause->kind;
}

static gboolean is_same_cause(gconstpointer left, gconstpointer right)
{
	const struct qp_cause *a = left;
	const struct qp_cause *b = right;
	return qp_causes_are_alike(a, b) && qp_is_same_pool(a->thread, b->thread) &&
	       (a->stack && b->stack ? qp_function_equal(a->stack->function, b->stack->function)
				     : a->stack == b->stack);
}

static void destroy_cause(gpointer data)
{
	struct open_cause *open = data;
	qp_thread_set_clear(&open->threads);
	g_free(open);
}

static struct open_cause *cause_of(const struct summing *summing, const struct qp_link *link)
{
	struct open_cause *open = g_hash_table_lookup(summing->by_link, link);
	if (!open) {
		struct open_cause like = { .sum.cause = qp_cause_of(link) };
		open = qp_set_find_or_copy(summing->causes, &like, sizeof(like));
		g_hash_table_insert(summing->by_link, (gpointer)link, open);
	}
	return open;
}

static void on_typical_blame(void *summing, const struct qp_link *link, uint64_t ns)
{
	cause_of(summing, link)->typical_total_ns += ns;
}

static void on_slow_blame(void *data, const struct qp_link *link, uint64_t ns)
{
	const struct summing *summing = data;
	struct open_cause *open = cause_of(summing, link);
	if (!open->in_call_ns)
		g_ptr_array_add(summing->in_call, open);
	open->in_call_ns += ns;
}

static void add_call(void *data, const struct qp_revisit *visit)
{
	const struct summing *summing = data;
	const struct qp_chosen_call *chosen = visit->chosen;
	bool is_slow = chosen->number;
	qp_times_add(is_slow ? &summing->tail->total : &summing->tail->typical_total,
		     &chosen->call.times);
	qp_revisit_explain(visit, is_slow ? summing->slow : summing->typical);
	QP_FOR_EACH(struct open_cause, open, summing->in_call) {
		open->sum.calls++;
		if (open->in_call_ns > open->sum.worst_ns) {
			open->sum.worst = chosen;
			open->sum.worst_ns = open->in_call_ns;
		}
		open->in_call_ns = 0;
	}
	g_ptr_array_set_size(summing->in_call, 0);
}

static int64_t mean_of(uint64_t total_ns, const GArray *calls)
{
	return calls->len ? (int64_t)((total_ns + calls->len / 2) / calls->len) : 0;
}

static int64_t extra_of(const struct qp_tail *tail, uint64_t slow_ns, uint64_t typical_ns)
{
	return mean_of(slow_ns, tail->set.slow) - mean_of(typical_ns, tail->set.typical);
}

static void add_link(const struct summing *summing, const struct qp_link *link)
{
	struct open_cause *open = cause_of(summing, link);
	struct qp_cause *cause = &open->sum.cause, like = qp_cause_of(link);
	if (!open->threads.count) {
		*cause = like;
	} else if (link->ns > cause->longest->ns) {
		cause->longest = link;
		cause->thread = like.thread;
		cause->stack = like.stack;
	}
	qp_link_add_blamed_threads(&open->threads, link);
	cause->threads = open->threads.count;
	cause->ns += link->ns;
	qp_faults_add(&cause->faults, link->faults);
	cause->inverted_ns += link->inverted ? link->ns : 0;
}

static int compare_causes(gconstpointer left, gconstpointer right)
{
	const struct qp_tail_cause *a = *(const struct qp_tail_cause *const *)left;
	const struct qp_tail_cause *b = *(const struct qp_tail_cause *const *)right;
	if (a->extra_ns != b->extra_ns)
		return a->extra_ns > b->extra_ns ? -1 : 1;
	return qp_larger_first(a->cause.ns, b->cause.ns);
}

static void list_causes(const struct summing *summing, const struct qp_explanation *typical)
{
	struct qp_tail *tail = summing->tail;
	const struct qp_explanation *slow = tail->why.explanation;
	QP_FOR_EACH(const struct qp_link, link, slow->all_links)
		if (!link->links)
			add_link(summing, link);
	QP_FOR_EACH(const struct qp_link, link, slow->all_links) {
		struct open_cause *open = link->links ? NULL : cause_of(summing, link);
		if (!open || open->sum.cause.longest != link)
			continue;
		open->sum.typical_ns = mean_of(open->typical_total_ns, tail->set.typical);
		open->sum.extra_ns = extra_of(tail, open->sum.cause.ns, open->typical_total_ns);
		g_ptr_array_add(tail->causes, g_memdup2(&open->sum, sizeof(open->sum)));
	}
	g_ptr_array_sort(tail->causes, compare_causes);

	tail->extra_ns = extra_of(tail, slow->wall_ns, typical->wall_ns);
	int64_t *by_kind = tail->extra_ns_by_kind;
	tail->largest_kind = slow->largest_kind;
	for (enum qp_cause_kind kind = 0; kind < QP_CAUSE_KIND_COUNT; kind++)
		by_kind[kind] = extra_of(tail, slow->ns_by_kind[kind], typical->ns_by_kind[kind]);
	for (enum qp_cause_kind kind = 0; kind < QP_CAUSE_KIND_COUNT; kind++)
		if (slow->ns_by_kind[kind] && by_kind[kind] > by_kind[tail->largest_kind])
			tail->largest_kind = kind;
}

/* The time of the causes that have a function anywhere on their stack. */
struct place {
	struct qp_function *function;
	uint64_t ns[2]; /* in slow calls, and in typical ones */
	uint64_t self_ns[2];
	uint32_t depth;
	const struct qp_link *latest;
};

static void add_to_places(GHashTable *places, const struct qp_explanation *explanation, int side)
{
	QP_FOR_EACH(const struct qp_link, link, explanation->all_links) {
		const struct qp_stack *stack = link->links ? NULL : qp_cause_of(link).stack;
		for (int i = 0; stack && i < MAX_PLACE_DEPTH; stack = stack->caller, i++) {
			struct place *place = g_hash_table_lookup(places, stack->function);
			if (!place) {
				place = g_new(struct place, 1);
				*place = (struct place){ stack->function, .depth = stack->depth };
				g_hash_table_insert(places, stack->function, place);
			}
			place->ns[side] += place->latest == link ? 0 : link->ns;
			place->self_ns[side] += i ? 0 : link->ns;
			place->latest = link;
		}
	}
}

/* Work that is spread over many functions, as that of a garbage collector, is no one cause. */
static void find_place(struct qp_tail *tail, const struct qp_explanation *typical)
{
	g_autoptr(GHashTable) places =
		g_hash_table_new_full(qp_function_hash, qp_function_equal, NULL, g_free);
	add_to_places(places, tail->why.explanation, 0);
	add_to_places(places, typical, 1);
	const struct place *best = NULL;
	g_autoptr(GList) all = g_hash_table_get_values(places);
	for (const GList *at = all; at; at = at->next) {
		const struct place *place = at->data;
		if (2 * extra_of(tail, place->ns[0], place->ns[1]) > tail->extra_ns &&
		    (!best || place->ns[0] < best->ns[0] ||
		     (place->ns[0] == best->ns[0] && place->depth > best->depth)))
			best = place;
	}
	/* That the time is inside the function that was asked about, or its callers, is no news. */
	const struct place *asked = g_hash_table_lookup(places, tail->why.row->function);
	if (!best || tail->extra_ns <= 0 || best == asked ||
	    (asked && best->ns[0] >= asked->ns[0] && best->depth < asked->depth) ||
	    2 * extra_of(tail, best->self_ns[0], best->self_ns[1]) > tail->extra_ns)
		return;
	tail->place = best->function;
	tail->place_extra_ns = extra_of(tail, best->ns[0], best->ns[1]);
}

static struct qp_blame_sum *create_sum(struct summing *summing,
				       void (*on_blame)(void *, const struct qp_link *, uint64_t))
{
	struct qp_blame_sum *sum = qp_blame_sum_create_for_pools();
	/* The stretches of many calls make no chain in time. */
	sum->least_segment_ns = UINT64_MAX;
	sum->on_blame = on_blame;
	sum->data = summing;
	return sum;
}

static bool explain(const struct qp_store *store, struct qp_tail *tail, GError **error)
{
	g_autoptr(GHashTable) causes =
		g_hash_table_new_full(hash_cause, is_same_cause, destroy_cause, NULL);
	g_autoptr(GHashTable) by_link = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) in_call = g_ptr_array_new();
	struct summing summing = { tail, .causes = causes, .by_link = by_link, .in_call = in_call };
	summing.slow = create_sum(&summing, on_slow_blame);
	summing.typical = create_sum(&summing, on_typical_blame);

	g_autoptr(GPtrArray) calls = g_ptr_array_new();
	QP_FOR_EACH_VALUE(struct qp_chosen_call, chosen, tail->set.slow)
		g_ptr_array_add(calls, chosen);
	QP_FOR_EACH_VALUE(struct qp_chosen_call, chosen, tail->set.typical)
		g_ptr_array_add(calls, chosen);
	tail->why.part = qp_revisit_calls(store, calls, add_call, &summing, error);
	tail->why.explanation = qp_blame_sum_close(summing.slow);
	g_autoptr(qp_explanation) typical = qp_blame_sum_close(summing.typical);
	if (!tail->why.part)
		return false;
	list_causes(&summing, typical);
	find_place(tail, typical);
	return true;
}

static bool check_has_enough(const struct qp_call_set *set, GError **error)
{
	if (!qp_call_set_check_not_empty(set, error))
		return false;
	return set->filter.slowest <= set->selected ||
	       qp_fail(error,
		       "%s has only %" PRIu64 " complete call%s%s, too few for the slowest %" PRIu64
		       ": ask for fewer, or for all with --slowest 100%%",
		       set->filter.row->label, set->selected, set->selected == 1 ? "" : "s",
		       set->filter.tags ? " with those tags" : "", set->filter.slowest);
}

bool qp_tail_ask(const struct qp_store *store, const struct qp_call_filter *filter,
		 struct qp_tail *tail, GError **error)
{
	struct qp_call_set *set = &tail->set;
	if (!qp_call_set_choose(store, filter, set, error) || !check_has_enough(set, error))
		return false;
	const struct qp_chosen_call *slowest = &g_array_index(set->slow, struct qp_chosen_call, 0);
	tail->why = (struct qp_why){
		.profile = store->profile,
		.row = filter->row,
		.found = { slowest->call, slowest->host, slowest->number, set->calls,
			   .has_folded = set->has_folded },
	};
	tail->causes = g_ptr_array_new_with_free_func(g_free);
	return explain(store, tail, error);
}

void qp_tail_clear(struct qp_tail *tail)
{
	g_clear_pointer(&tail->causes, g_ptr_array_unref);
	qp_why_clear(&tail->why);
	qp_call_set_clear(&tail->set);
}
