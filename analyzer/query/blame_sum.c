#include "analyzer/query/blame_sum.h"

#include "common/loops.h"
#include "common/numbers.h"

#define INVERSION_LEAST_PART 10

static guint mix(guint hash, const void *pointer)
{
	return hash * 31 + (guint)(GPOINTER_TO_SIZE(pointer) >> 4);
}

static guint hash_all_but_threads(const struct qp_link *link)
{
	const struct qp_blame *blame = &link->blame;
	return mix(mix(mix(mix(blame->kind, link->waiter), blame->stack), blame->other_stack),
		   blame->device);
}

static bool is_same_but_for_threads(const struct qp_link *left, const struct qp_link *right)
{
	const struct qp_blame *a = &left->blame;
	const struct qp_blame *b = &right->blame;
	return left->waiter == right->waiter && a->kind == b->kind && a->state == b->state &&
	       a->stack == b->stack && a->other_stack == b->other_stack &&
	       a->syscall == b->syscall && a->device == b->device && a->cpu == b->cpu &&
	       a->priority == b->priority && a->other_priority == b->other_priority &&
	       a->policy == b->policy && a->other_policy == b->other_policy &&
	       a->limit == b->limit && a->time_is_estimated == b->time_is_estimated &&
	       a->is_stall == b->is_stall && a->estimated == b->estimated &&
	       a->other_is_estimated == b->other_is_estimated;
}

static guint hash_link(gconstpointer key)
{
	const struct qp_link *link = key;
	return mix(mix(hash_all_but_threads(link), link->blame.thread), link->blame.other);
}

static gboolean is_same_link(gconstpointer left, gconstpointer right)
{
	const struct qp_link *a = left;
	const struct qp_link *b = right;
	return is_same_but_for_threads(a, b) && a->blame.thread == b->blame.thread &&
	       a->blame.other == b->blame.other;
}

static const char *name_of(const struct qp_thread *thread)
{
	return thread ? thread->name : "";
}

static guint hash_link_by_name(gconstpointer key)
{
	const struct qp_link *link = key;
	return (hash_all_but_threads(link) * 31 + g_str_hash(name_of(link->blame.thread))) * 31 +
	       g_str_hash(name_of(link->blame.other));
}

static gboolean is_same_link_by_name(gconstpointer left, gconstpointer right)
{
	const struct qp_link *a = left;
	const struct qp_link *b = right;
	return is_same_but_for_threads(a, b) &&
	       g_str_equal(name_of(a->blame.thread), name_of(b->blame.thread)) &&
	       g_str_equal(name_of(a->blame.other), name_of(b->blame.other));
}

/* The next character of a name, in which any number reads as "0". */
static char take_of_pool(const char **name)
{
	if (!g_ascii_isdigit(**name))
		return *(*name)++;
	while (g_ascii_isdigit(**name))
		++*name;
	return '0';
}

guint qp_pool_hash(const struct qp_thread *thread)
{
	guint hash = 0;
	for (const char *name = name_of(thread); *name;)
		hash = hash * 31 + (guchar)take_of_pool(&name);
	return hash;
}

bool qp_is_same_pool(const struct qp_thread *a, const struct qp_thread *b)
{
	const char *left = name_of(a), *right = name_of(b);
	while (a != b && *left && *right)
		if (take_of_pool(&left) != take_of_pool(&right))
			return false;
	return *left == *right;
}

static guint hash_link_by_pool(gconstpointer key)
{
	const struct qp_link *link = key;
	return (hash_all_but_threads(link) * 31 + qp_pool_hash(link->blame.thread)) * 31 +
	       qp_pool_hash(link->blame.other);
}

static gboolean is_same_link_by_pool(gconstpointer left, gconstpointer right)
{
	const struct qp_link *a = left;
	const struct qp_link *b = right;
	return is_same_but_for_threads(a, b) && qp_is_same_pool(a->blame.thread, b->blame.thread) &&
	       qp_is_same_pool(a->blame.other, b->blame.other);
}

static const struct qp_thread *blamed_thread(const struct qp_link *link)
{
	return link->blame.kind == QP_CAUSE_PREEMPTED ? link->blame.other : link->blame.thread;
}

void qp_link_add_blamed_threads(struct qp_thread_set *set, const struct qp_link *link)
{
	qp_thread_set_add(set, blamed_thread(link));
	qp_thread_set_merge(set, &link->namesakes);
}

static void destroy_link(gpointer data)
{
	struct qp_link *link = data;
	g_clear_pointer(&link->links, g_ptr_array_unref);
	qp_thread_set_clear(&link->namesakes);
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
	struct qp_blame_sum sum = {
		.explanation = explanation,
		.links = g_hash_table_new(hash_link, is_same_link),
		.links_by_name = g_hash_table_new(hash_link_by_name, is_same_link_by_name),
		.threads = g_hash_table_new(NULL, NULL),
	};
	return g_memdup2(&sum, sizeof(sum));
}

struct qp_blame_sum *qp_blame_sum_create_for_pools(void)
{
	struct qp_blame_sum *sum = qp_blame_sum_create();
	g_hash_table_destroy(sum->links_by_name);
	sum->links_by_name = g_hash_table_new(hash_link_by_pool, is_same_link_by_pool);
	sum->explanation->has_many_threads = true;
	return sum;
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
	struct qp_link *link = g_new(struct qp_link, 1);
	*link = (struct qp_link){ like->waiter, like->blame, find_inverted(like),
				  .depth = like->waiter ? like->waiter->depth + 1 : 0 };
	if (link->blame.kind == QP_CAUSE_WAIT)
		link->links = g_ptr_array_new();
	g_ptr_array_add(link->waiter ? link->waiter->links : sum->explanation->links, link);
	g_ptr_array_add(sum->explanation->all_links, link);
	g_hash_table_add(sum->links, link);
	if (!g_hash_table_contains(sum->links_by_name, link))
		g_hash_table_add(sum->links_by_name, link);
	g_hash_table_add(sum->threads, (gpointer)blamed_thread(link));
	sum->explanation->has_many_threads |= g_hash_table_size(sum->threads) > QP_MANY_THREADS;
	return link;
}

static struct qp_link *find_or_add(struct qp_blame_sum *sum, const struct qp_link *like)
{
	bool by_name = sum->explanation->has_many_threads ||
		       (sum->joins_names && qp_link_blames_a_name(like));
	struct qp_link *link = g_hash_table_lookup(by_name ? sum->links_by_name : sum->links, like);
	if (!link)
		link = add_link(sum, like);
	if (like->namesakes.count || (by_name && !is_same_link(link, like))) {
		if (!link->namesakes.count)
			qp_thread_set_add(&link->namesakes, blamed_thread(link));
		qp_link_add_blamed_threads(&link->namesakes, like);
	}
	return link;
}

struct qp_link *qp_blame_sum_merge(struct qp_blame_sum *sum, const struct qp_link *other)
{
	struct qp_link *link = find_or_add(sum, other);
	link->ns += other->ns;
	link->stretches += other->stretches;
	qp_faults_add(&link->faults, other->faults);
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
	struct qp_link *link = find_or_add(sum, like);
	struct qp_segment segment = { during, link, like->blame.thread, like->blame.other };
	link->ns += length_of(&segment);
	link->stretches += link->last_end_ns != during.begin_ns;
	link->last_end_ns = during.end_ns;
	qp_faults_add(&link->faults, like->blame.faults);
	if (sum->on_blame && !link->links)
		sum->on_blame(sum->data, link, length_of(&segment));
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

/* A cause while it is summed. */
struct open_cause {
	struct qp_cause cause;
	bool is_by_name;
	struct qp_thread_set threads; /* if it is by name */
};

static guint hash_cause(gconstpointer key)
{
	const struct open_cause *open = key;
	const struct qp_cause *cause = &open->cause;
	guint of_thread = open->is_by_name ? g_str_hash(cause->thread->name) : cause->thread->index;
	return mix(mix(of_thread * 31 + cause->kind, function_of(cause)), cause->device);
}

bool qp_causes_are_alike(const struct qp_cause *a, const struct qp_cause *b)
{
	return a->limit == b->limit && a->time_is_estimated == b->time_is_estimated &&
	       a->kind == b->kind && a->syscall == b->syscall && a->device == b->device &&
	       a->is_stall == b->is_stall && a->estimated == b->estimated;
}

static gboolean is_same_cause(gconstpointer left, gconstpointer right)
{
	const struct qp_cause *a = left;
	const struct qp_cause *b = right;
	bool is_by_name = ((const struct open_cause *)left)->is_by_name;
	return is_by_name == ((const struct open_cause *)right)->is_by_name &&
	       (is_by_name ? g_str_equal(a->thread->name, b->thread->name)
			   : a->thread == b->thread) &&
	       function_of(a) == function_of(b) && qp_causes_are_alike(a, b);
}

static void close_cause(gpointer data)
{
	struct open_cause *open = data;
	open->cause.threads = MAX(open->threads.count, 1);
	qp_thread_set_clear(&open->threads);
}

struct qp_cause qp_cause_of(const struct qp_link *link)
{
	const struct qp_blame *blame = &link->blame;
	bool blames_other = blame->kind == QP_CAUSE_PREEMPTED;
	return (struct qp_cause){
		.kind = blame->kind,
		.thread = blamed_thread(link),
		.stack = blames_other ? blame->other_stack : blame->stack,
		.syscall = blame->syscall,
		.device = blame->device,
		.limit = blame->limit,
		.time_is_estimated = blame->time_is_estimated,
		.is_stall = blame->is_stall,
		.estimated = blames_other ? blame->other_is_estimated : blame->estimated,
		.longest = link,
	};
}

static void add_to_cause(struct qp_explanation *explanation, GHashTable *causes,
			 const struct qp_link *link)
{
	struct open_cause like = { qp_cause_of(link), .is_by_name = explanation->has_many_threads ||
								    qp_link_blames_a_name(link) };
	struct open_cause *open = g_hash_table_lookup(causes, &like);
	if (!open) {
		open = g_memdup2(&like, sizeof(like));
		g_hash_table_add(causes, open);
		g_ptr_array_add(explanation->causes, &open->cause);
	}
	if (open->is_by_name)
		qp_link_add_blamed_threads(&open->threads, link);
	struct qp_cause *cause = &open->cause;
	explanation->ns_by_kind[cause->kind] += link->ns;
	cause->ns += link->ns;
	qp_faults_add(&cause->faults, link->faults);
	cause->with_callees |= link->with_callees;
	if (link->ns > cause->longest->ns) {
		cause->longest = link;
		cause->thread = like.cause.thread;
		cause->stack = like.cause.stack;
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
	GHashTable *causes = g_hash_table_new_full(hash_cause, is_same_cause, close_cause, NULL);
	QP_FOR_EACH(struct qp_link, link, explanation->all_links) {
		if (link->links)
			g_ptr_array_sort(link->links, compare_links);
		else
			add_to_cause(explanation, causes, link);
	}
	g_hash_table_destroy(causes);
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
	g_hash_table_destroy(sum->links_by_name);
	g_hash_table_destroy(sum->threads);
	g_free(sum);
	return explanation;
}
