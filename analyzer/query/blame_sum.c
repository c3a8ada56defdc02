#include "analyzer/query/blame_sum.h"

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
	const struct qp_blame *blame = &link->blame;
	guint hash = mix(mix(mix(blame->kind, link->waiter), blame->thread), blame->stack);
	return mix(mix(mix(hash, blame->other), blame->other_stack), blame->device);
}

static gboolean is_same_link(gconstpointer left, gconstpointer right)
{
	const struct qp_blame *a = &((const struct qp_link *)left)->blame;
	const struct qp_blame *b = &((const struct qp_link *)right)->blame;
	return ((const struct qp_link *)left)->waiter == ((const struct qp_link *)right)->waiter &&
	       a->kind == b->kind && a->state == b->state && a->thread == b->thread &&
	       a->stack == b->stack && a->other == b->other && a->other_stack == b->other_stack &&
	       a->syscall == b->syscall && a->device == b->device && a->cpu == b->cpu &&
	       a->priority == b->priority && a->other_priority == b->other_priority &&
	       a->is_stall == b->is_stall && a->estimated == b->estimated &&
	       a->other_is_estimated == b->other_is_estimated;
}

static void destroy_link(gpointer data)
{
	struct qp_link *link = data;
	g_clear_pointer(&link->links, g_ptr_array_unref);
	g_free(link);
}

struct qp_blame_sum *qp_blame_sum_create(void)
{
	struct qp_explanation *explanation = g_new(struct qp_explanation, 1);
	*explanation = (struct qp_explanation){
		.links = g_ptr_array_new(),
		.causes = g_ptr_array_new_with_free_func(g_free),
		.segments = g_array_new(FALSE, FALSE, sizeof(struct qp_segment)),
		.all_links = g_ptr_array_new_with_free_func(destroy_link),
	};
	struct qp_blame_sum sum = { explanation,
				    .links = g_hash_table_new(hash_link, is_same_link) };
	return g_memdup2(&sum, sizeof(sum));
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
	if (link->blame.kind != QP_CAUSE_PREEMPTED || link->blame.other_priority == QP_NO_PRIORITY)
		return NULL;
	const struct qp_link *inverted = NULL;
	for (const struct qp_link *waiter = link->waiter; waiter; waiter = waiter->waiter)
		if (waiter->blame.state == QP_BLOCKED &&
		    waiter->blame.priority < MIN(link->blame.priority, link->blame.other_priority))
			inverted = waiter;
	return inverted;
}

static struct qp_link *add_link(struct qp_blame_sum *sum, const struct qp_link *like)
{
	struct qp_link *link = g_memdup2(like, sizeof(*like));
	link->depth = link->waiter ? link->waiter->depth + 1 : 0;
	link->inverted = find_inverted(link);
	if (link->blame.kind == QP_CAUSE_WAIT)
		link->links = g_ptr_array_new();
	g_ptr_array_add(link->waiter ? link->waiter->links : sum->explanation->links, link);
	g_ptr_array_add(sum->explanation->all_links, link);
	g_hash_table_add(sum->links, link);
	return link;
}

struct qp_link *qp_blame_sum_merge(struct qp_blame_sum *sum, const struct qp_link *other)
{
	struct qp_link *link = g_hash_table_lookup(sum->links, other);
	if (!link)
		return add_link(sum, other);
	link->ns += other->ns;
	link->stretches += other->stretches;
	link->with_callees |= other->with_callees;
	return link;
}

static uint64_t length_of(const struct qp_segment *segment)
{
	return qp_interval_length(segment->during);
}

static int compare_lengths(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(length_of(left), length_of(right));
}

static void keep_longest_segments(struct qp_blame_sum *sum)
{
	GArray *segments = sum->explanation->segments;
	if (segments->len <= QP_MAX_SEGMENTS)
		return;
	g_array_sort(segments, compare_lengths);
	sum->least_segment_ns =
		length_of(&g_array_index(segments, struct qp_segment, QP_MAX_SEGMENTS));
	g_array_set_size(segments, QP_MAX_SEGMENTS);
}

struct qp_link *qp_blame_sum_add(struct qp_blame_sum *sum, const struct qp_link *like,
				 struct qp_interval during)
{
	struct qp_link *link = g_hash_table_lookup(sum->links, like);
	if (!link)
		link = add_link(sum, like);
	struct qp_segment segment = { during, link };
	link->ns += length_of(&segment);
	link->stretches += link->last_end_ns != during.begin_ns;
	link->last_end_ns = during.end_ns;
	if (length_of(&segment) > sum->least_segment_ns)
		g_array_append_val(sum->explanation->segments, segment);
	if (sum->explanation->segments->len > 2 * QP_MAX_SEGMENTS)
		keep_longest_segments(sum);
	return link;
}

static const struct qp_function *function_of(const struct qp_cause *cause)
{
	return cause->stack ? cause->stack->function : NULL;
}

static guint hash_cause(gconstpointer key)
{
	const struct qp_cause *cause = key;
	guint of_thread = qp_link_blames_a_name(cause->longest) ? g_str_hash(cause->thread->name)
								: cause->thread->index;
	return mix(mix(of_thread * 31 + cause->kind, function_of(cause)), cause->device);
}

static gboolean is_same_cause(gconstpointer left, gconstpointer right)
{
	const struct qp_cause *a = left;
	const struct qp_cause *b = right;
	bool are_namesakes = qp_link_blames_a_name(a->longest) &&
			     qp_link_blames_a_name(b->longest) &&
			     g_str_equal(a->thread->name, b->thread->name);
	return a->kind == b->kind && (a->thread == b->thread || are_namesakes) &&
	       function_of(a) == function_of(b) && a->syscall == b->syscall &&
	       a->device == b->device && a->is_stall == b->is_stall && a->estimated == b->estimated;
}

static struct qp_cause cause_of(const struct qp_link *link)
{
	const struct qp_blame *blame = &link->blame;
	bool blames_other = blame->kind == QP_CAUSE_PREEMPTED;
	return (struct qp_cause){
		.kind = blame->kind,
		.thread = blames_other ? blame->other : blame->thread,
		.stack = blames_other ? blame->other_stack : blame->stack,
		.syscall = blame->syscall,
		.device = blame->device,
		.is_stall = blame->is_stall,
		.estimated = blames_other ? blame->other_is_estimated : blame->estimated,
		.threads = !qp_link_blames_a_name(link),
		.longest = link,
	};
}

/* `counted` holds the threads that are known only by name, once a cause has counted them. */
static void add_to_cause(struct qp_explanation *explanation, GHashTable *causes,
			 GHashTable *counted, const struct qp_link *link)
{
	struct qp_cause like = cause_of(link);
	struct qp_cause *cause = g_hash_table_lookup(causes, &like);
	if (!cause) {
		cause = g_memdup2(&like, sizeof(like));
		g_hash_table_add(causes, cause);
		g_ptr_array_add(explanation->causes, cause);
	}
	cause->threads +=
		qp_link_blames_a_name(link) && g_hash_table_add(counted, (gpointer)like.thread);
	explanation->ns_by_kind[cause->kind] += link->ns;
	cause->ns += link->ns;
	cause->with_callees |= link->with_callees;
	if (link->ns > cause->longest->ns) {
		cause->longest = link;
		cause->thread = like.thread;
		cause->stack = like.stack;
	}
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

struct qp_explanation *qp_blame_sum_close(struct qp_blame_sum *sum)
{
	struct qp_explanation *explanation = sum->explanation;
	g_autoptr(GHashTable) causes = g_hash_table_new(hash_cause, is_same_cause);
	g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(struct qp_link, link, explanation->all_links) {
		if (link->links)
			g_ptr_array_sort(link->links, compare_links);
		else
			add_to_cause(explanation, causes, counted, link);
	}
	g_ptr_array_sort(explanation->links, compare_links);
	g_ptr_array_sort(explanation->causes, compare_causes);
	for (enum qp_cause_kind kind = 0; kind < QP_CAUSE_KIND_COUNT; kind++)
		if (explanation->ns_by_kind[kind] >
		    explanation->ns_by_kind[explanation->largest_kind])
			explanation->largest_kind = kind;
	if (explanation->inverted_ns < explanation->wall_ns / INVERSION_LEAST_PART)
		explanation->inversion = NULL;
	keep_longest_segments(sum);
	g_array_sort(explanation->segments, compare_places);
	g_hash_table_destroy(sum->links);
	g_free(sum);
	return explanation;
}
