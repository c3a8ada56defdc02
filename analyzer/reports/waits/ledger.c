#include "analyzer/reports/waits/ledger.h"

#include "analyzer/reports/numbers.h"
#include "common/loops.h"

#define INVERSION_LEAST_PART 10

static guint mix(guint hash, const void *pointer)
{
	return hash * 31 + (guint)(GPOINTER_TO_SIZE(pointer) >> 4);
}

static guint hash_link(gconstpointer key)
{
	const struct qp_link *link = key;
	guint hash = mix(mix(mix(link->kind, link->waiter), link->thread), link->stack);
	return mix(mix(mix(hash, link->other), link->other_stack), link->device);
}

static gboolean is_same_link(gconstpointer left, gconstpointer right)
{
	const struct qp_link *a = left;
	const struct qp_link *b = right;
	return a->waiter == b->waiter && a->kind == b->kind && a->state == b->state &&
	       a->thread == b->thread && a->stack == b->stack && a->other == b->other &&
	       a->other_stack == b->other_stack && a->syscall == b->syscall &&
	       a->device == b->device && a->cpu == b->cpu && a->priority == b->priority &&
	       a->other_priority == b->other_priority;
}

static void destroy_link(gpointer data)
{
	struct qp_link *link = data;
	g_clear_pointer(&link->links, g_ptr_array_unref);
	g_free(link);
}

struct qp_ledger qp_ledger_begin(uint64_t wall_ns)
{
	struct qp_explanation *explanation = g_new(struct qp_explanation, 1);
	*explanation = (struct qp_explanation){
		.wall_ns = wall_ns,
		.links = g_ptr_array_new(),
		.causes = g_ptr_array_new_with_free_func(g_free),
		.segments = g_array_new(FALSE, FALSE, sizeof(struct qp_segment)),
		.all_links = g_ptr_array_new_with_free_func(destroy_link),
	};
	return (struct qp_ledger){ explanation, g_hash_table_new(hash_link, is_same_link), false,
				   0 };
}

void qp_explanation_destroy(struct qp_explanation *explanation)
{
	g_ptr_array_unref(explanation->links);
	g_ptr_array_unref(explanation->causes);
	g_array_unref(explanation->segments);
	g_ptr_array_unref(explanation->all_links);
	g_free(explanation);
}

/* A thread waits for one that a third keeps off the CPU, and the waiter outranks both. */
static const struct qp_link *find_inverted(const struct qp_link *link)
{
	if (link->kind != QP_CAUSE_PREEMPTED || link->other_priority == QP_NO_PRIORITY)
		return NULL;
	const struct qp_link *inverted = NULL;
	for (const struct qp_link *waiter = link->waiter; waiter; waiter = waiter->waiter)
		if (waiter->state == QP_BLOCKED &&
		    waiter->priority < MIN(link->priority, link->other_priority))
			inverted = waiter;
	return inverted;
}

static struct qp_link *add_link(struct qp_ledger *ledger, const struct qp_link *like)
{
	struct qp_link *link = g_memdup2(like, sizeof(*like));
	link->depth = link->waiter ? link->waiter->depth + 1 : 0;
	link->inverted = find_inverted(link);
	if (link->kind == QP_CAUSE_WAIT)
		link->links = g_ptr_array_new();
	g_ptr_array_add(link->waiter ? link->waiter->links : ledger->explanation->links, link);
	g_ptr_array_add(ledger->explanation->all_links, link);
	g_hash_table_add(ledger->links, link);
	return link;
}

struct qp_link *qp_ledger_merge(struct qp_ledger *ledger, const struct qp_link *other)
{
	struct qp_link *link = g_hash_table_lookup(ledger->links, other);
	if (!link)
		return add_link(ledger, other);
	link->ns += other->ns;
	link->stretches += other->stretches;
	link->with_callees |= other->with_callees;
	return link;
}

static uint64_t length_of(const struct qp_segment *segment)
{
	return segment->during.end_ns - segment->during.begin_ns;
}

static int compare_lengths(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(length_of(left), length_of(right));
}

static void keep_longest_segments(struct qp_ledger *ledger)
{
	GArray *segments = ledger->explanation->segments;
	if (segments->len <= QP_MAX_SEGMENTS)
		return;
	g_array_sort(segments, compare_lengths);
	ledger->least_segment_ns =
		length_of(&g_array_index(segments, struct qp_segment, QP_MAX_SEGMENTS));
	g_array_set_size(segments, QP_MAX_SEGMENTS);
}

struct qp_link *qp_ledger_add(struct qp_ledger *ledger, const struct qp_link *like,
			      struct qp_interval during)
{
	struct qp_link *link = g_hash_table_lookup(ledger->links, like);
	if (!link)
		link = add_link(ledger, like);
	struct qp_segment segment = { during, link };
	link->ns += length_of(&segment);
	link->stretches += link->last_end_ns != during.begin_ns;
	link->last_end_ns = during.end_ns;
	if (length_of(&segment) > ledger->least_segment_ns)
		g_array_append_val(ledger->explanation->segments, segment);
	if (ledger->explanation->segments->len > 2 * QP_MAX_SEGMENTS)
		keep_longest_segments(ledger);
	return link;
}

static guint hash_cause(gconstpointer key)
{
	const struct qp_cause *cause = key;
	return mix(mix(mix(cause->kind, cause->thread), cause->stack), cause->device);
}

static gboolean is_same_cause(gconstpointer left, gconstpointer right)
{
	const struct qp_cause *a = left;
	const struct qp_cause *b = right;
	return a->kind == b->kind && a->thread == b->thread && a->stack == b->stack &&
	       a->syscall == b->syscall && a->device == b->device;
}

/* `firsts` is NULL, or makes the first stack that ends in a function stand for all such. */
static const struct qp_stack *standing_for(GHashTable *firsts, const struct qp_stack *stack)
{
	if (!firsts || !stack)
		return stack;
	if (!g_hash_table_contains(firsts, stack->function))
		g_hash_table_insert(firsts, stack->function, (gpointer)stack);
	return g_hash_table_lookup(firsts, stack->function);
}

static void add_to_cause(struct qp_explanation *explanation, GHashTable *causes, GHashTable *firsts,
			 const struct qp_link *link)
{
	bool blames_other = link->kind == QP_CAUSE_PREEMPTED;
	struct qp_cause like = {
		.kind = link->kind,
		.thread = blames_other ? link->other : link->thread,
		.stack = standing_for(firsts, blames_other ? link->other_stack : link->stack),
		.syscall = link->syscall,
		.device = link->device,
		.longest = link,
	};
	struct qp_cause *cause = g_hash_table_lookup(causes, &like);
	if (!cause) {
		cause = g_memdup2(&like, sizeof(like));
		g_hash_table_add(causes, cause);
		g_ptr_array_add(explanation->causes, cause);
	}
	cause->ns += link->ns;
	cause->with_callees |= link->with_callees;
	if (link->ns > cause->longest->ns)
		cause->longest = link;
	if (!link->inverted)
		return;
	cause->inverted_ns += link->ns;
	explanation->inverted_ns += link->ns;
	if (!explanation->inversion || link->ns > explanation->inversion->ns)
		explanation->inversion = link;
}

static int compare_links(gconstpointer left, gconstpointer right)
{
	return qp_larger_first((*(const struct qp_link *const *)left)->ns,
			       (*(const struct qp_link *const *)right)->ns);
}

static int compare_causes(gconstpointer left, gconstpointer right)
{
	return qp_larger_first((*(const struct qp_cause *const *)left)->ns,
			       (*(const struct qp_cause *const *)right)->ns);
}

static int compare_places(gconstpointer left, gconstpointer right)
{
	const struct qp_segment *a = left;
	const struct qp_segment *b = right;
	if (a->link->depth != b->link->depth)
		return qp_smaller_first(a->link->depth, b->link->depth);
	return qp_smaller_first(a->during.begin_ns, b->during.begin_ns);
}

struct qp_explanation *qp_ledger_end(struct qp_ledger *ledger)
{
	struct qp_explanation *explanation = ledger->explanation;
	g_autoptr(GHashTable) causes = g_hash_table_new(hash_cause, is_same_cause);
	g_autoptr(GHashTable) firsts = ledger->by_function ? g_hash_table_new(NULL, NULL) : NULL;
	QP_FOR_EACH(struct qp_link, link, explanation->all_links) {
		if (link->links)
			g_ptr_array_sort(link->links, compare_links);
		else
			add_to_cause(explanation, causes, firsts, link);
	}
	g_ptr_array_sort(explanation->links, compare_links);
	g_ptr_array_sort(explanation->causes, compare_causes);
	if (explanation->inverted_ns < explanation->wall_ns / INVERSION_LEAST_PART)
		explanation->inversion = NULL;
	keep_longest_segments(ledger);
	g_array_sort(explanation->segments, compare_places);
	g_hash_table_destroy(ledger->links);
	return explanation;
}
