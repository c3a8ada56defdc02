/* Time that is spread over many stacks or threads shows only once they are joined. */
#include "analyzer/query/blame_sum.h"
#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

/* One thread's time of one kind at one stack. */
struct place {
	enum qp_cause_kind kind;
	const struct qp_thread *thread;
	const struct qp_stack *stack;
	const char *device;
	uint64_t ns;
	struct place *joined; /* its caller's, if it was too small */
	bool has_callees;
};

static guint hash_place(gconstpointer key)
{
	const struct place *place = key;
	return (place->thread->index * 31 + place->kind) * 40503 + place->stack->index;
}

static gboolean is_same_place(gconstpointer left, gconstpointer right)
{
	const struct place *a = left;
	const struct place *b = right;
	return a->kind == b->kind && a->thread == b->thread && a->stack == b->stack &&
	       a->device == b->device;
}

static struct place *find_or_add(GHashTable *places, struct place like)
{
	return qp_set_find_or_copy(places, &like, sizeof(like));
}

/* The blamed stack's place, or NULL for a link that stays as it is. */
static struct place *place_of(GHashTable *places, const struct qp_link *link)
{
	bool blames_other = link->blame.kind == QP_CAUSE_PREEMPTED;
	struct place like = {
		.kind = link->blame.kind,
		.thread = blames_other ? link->blame.other : link->blame.thread,
		.stack = blames_other ? link->blame.other_stack : link->blame.stack,
		.device = link->blame.device,
	};
	return like.stack && link->blame.state != QP_BLOCKED && !link->links
		       ? find_or_add(places, like)
		       : NULL;
}

/* A caller's index is lower than its callees'. */
static int compare_callees_first(gconstpointer left, gconstpointer right,
				 gpointer data G_GNUC_UNUSED)
{
	uint32_t a = ((const struct place *)left)->stack->index;
	uint32_t b = ((const struct place *)right)->stack->index;
	return qp_larger_first(a, b);
}

static void join_small_places(GHashTable *places, uint64_t least_ns)
{
	g_autoptr(GSequence) queue = g_sequence_new(NULL);
	g_autoptr(GList) known = g_hash_table_get_keys(places);
	for (const GList *at = known; at; at = at->next)
		g_sequence_insert_sorted(queue, at->data, compare_callees_first, NULL);
	for (GSequenceIter *at = g_sequence_get_begin_iter(queue); !g_sequence_iter_is_end(at);
	     at = g_sequence_iter_next(at)) {
		struct place *place = g_sequence_get(at);
		if (place->ns >= least_ns || !place->stack->caller)
			continue;
		place->joined = find_or_add(places, (struct place){ place->kind, place->thread,
								    place->stack->caller,
								    .device = place->device });
		if (!place->joined->ns)
			g_sequence_insert_sorted(queue, place->joined, compare_callees_first, NULL);
		place->joined->ns += place->ns;
		place->joined->has_callees = true;
	}
	/* Callers first, so that each place then points at the one that stays. */
	for (GSequenceIter *at = g_sequence_get_end_iter(queue); !g_sequence_iter_is_begin(at);) {
		at = g_sequence_iter_prev(at);
		struct place *place = g_sequence_get(at);
		if (place->joined && place->joined->joined)
			place->joined = place->joined->joined;
	}
}

static struct qp_link at_joined_place(struct qp_link link, GHashTable *places)
{
	const struct place *place = place_of(places, &link);
	if (place) {
		place = place->joined ? place->joined : place;
		*(link.blame.kind == QP_CAUSE_PREEMPTED ? &link.blame.other_stack
							: &link.blame.stack) = place->stack;
		link.with_callees |= place->has_callees;
	}
	return link;
}

static struct qp_link plain_link(struct qp_link link)
{
	/* Where a thread happens to be preempted matters little. */
	if (link.blame.kind == QP_CAUSE_PREEMPTED) {
		link.blame.stack = NULL;
		link.blame.cpu = QP_NO_CPU;
	}
	return link;
}

static const struct qp_stack *common_callers(const struct qp_stack *a, const struct qp_stack *b)
{
	while (a && b && a != b) {
		if (a->depth > b->depth)
			a = a->caller;
		else
			b = b->caller;
	}
	return a == b ? a : NULL;
}

/*
 * Gives each merged preemption the stack and the CPU that all its parts have in common. That stack
 * is the shortest that two neighbours share, and neighbours differ little however deep they are.
 */
static void place_preemptions(const struct qp_explanation *fine, GHashTable *merged_into)
{
	g_autoptr(GHashTable) previous_stacks = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct qp_link, part, fine->all_links) {
		if (part->blame.kind != QP_CAUSE_PREEMPTED)
			continue;
		struct qp_link *whole = g_hash_table_lookup(merged_into, part);
		const struct qp_stack *shared = common_callers(
			g_hash_table_lookup(previous_stacks, whole), part->blame.stack);
		bool is_first =
			g_hash_table_insert(previous_stacks, whole, (gpointer)part->blame.stack);
		if (is_first)
			whole->blame.stack = part->blame.stack;
		else if (whole->blame.stack &&
			 (!shared || shared->depth < whole->blame.stack->depth))
			whole->blame.stack = shared;
		whole->blame.cpu = is_first || whole->blame.cpu == part->blame.cpu ? part->blame.cpu
										   : QP_NO_CPU;
	}
}

static GHashTable *find_places(const struct qp_explanation *fine, uint64_t least_ns)
{
	GHashTable *places = g_hash_table_new_full(hash_place, is_same_place, g_free, NULL);
	QP_FOR_EACH(const struct qp_link, link, fine->all_links) {
		struct place *place = place_of(places, link);
		if (place)
			place->ns += link->ns;
	}
	join_small_places(places, least_ns);
	return places;
}

static void merge(struct qp_blame_sum *sum, GHashTable *merged_into, struct qp_link *link,
		  struct qp_link like)
{
	like.waiter = g_hash_table_lookup(merged_into, link->waiter);
	g_hash_table_insert(merged_into, link, qp_blame_sum_merge(sum, &like));
}

static struct qp_blame_sum *create_like(const struct qp_explanation *fine)
{
	struct qp_blame_sum *sum = qp_blame_sum_create();
	sum->explanation->wall_ns = fine->wall_ns;
	sum->explanation->sampled_every_ns = fine->sampled_every_ns;
	sum->explanation->has_many_threads = fine->has_many_threads;
	return sum;
}

struct qp_explanation *qp_explanation_join_callees(const struct qp_explanation *fine,
						   uint64_t least_ns)
{
	struct qp_blame_sum *sum = create_like(fine);
	g_autoptr(GHashTable) places = find_places(fine, least_ns);
	g_autoptr(GHashTable) merged_into = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(struct qp_link, link, fine->all_links)
		merge(sum, merged_into, link, at_joined_place(*link, places));
	QP_FOR_EACH_VALUE(const struct qp_segment, segment, fine->segments) {
		struct qp_segment copy = *segment;
		copy.link = g_hash_table_lookup(merged_into, segment->link);
		g_array_append_val(sum->explanation->segments, copy);
	}
	return qp_blame_sum_close(sum);
}

struct qp_explanation *qp_explanation_coarsen(const struct qp_explanation *fine, uint64_t least_ns)
{
	struct qp_blame_sum *sum = create_like(fine);
	sum->joins_names = true;
	g_autoptr(GHashTable) places = find_places(fine, least_ns);
	g_autoptr(GHashTable) merged_into = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(struct qp_link, link, fine->all_links)
		merge(sum, merged_into, link, plain_link(at_joined_place(*link, places)));
	place_preemptions(fine, merged_into);
	return qp_blame_sum_close(sum);
}
