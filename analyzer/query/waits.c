#include "analyzer/query/waits.h"

#include "common/containers.h"
#include "common/duration.h"
#include "common/loops.h"

/* A thread holds up another if that waits for one such part of its wait, or this long. */
#define NOTABLE_PART 10
#define NOTABLE_NS QP_MS
/* How far a delay is followed from thread to thread. */
#define MAX_ROUNDS 8

struct held_wait {
	const struct qp_thread *thread;
	uint64_t begin_ns;
};

struct summing {
	struct qp_walk walk;
	GPtrArray *waits;
	GHashTable *set;
	/* The single waits, at places that seem idle, that another thread waited behind. */
	GHashTable *held;
	struct qp_interval span; /* that is being walked */
	bool found_more;
};

static guint hash_wait(gconstpointer key)
{
	const struct qp_blame *blame = key;
	guint hash =
		blame->state == QP_BLOCKED ? blame->thread->index : g_str_hash(blame->thread->name);
	hash = hash * 31 + (blame->stack ? blame->stack->index : 0);
	hash = hash * 40503 + (blame->other ? g_str_hash(blame->other->name) : 0);
	return hash * 31 + (blame->other_stack ? blame->other_stack->index : 0) + blame->kind;
}

/* Only whether a wait is idle needs each thread's own sums. */
static bool is_same_waiter(const struct qp_blame *a, const struct qp_blame *b)
{
	return a->thread == b->thread ||
	       (a->state != QP_BLOCKED && a->thread->has_calls == b->thread->has_calls &&
		g_str_equal(a->thread->name, b->thread->name));
}

/* Threads that share a CPU would each make a pair with each other, so a name stands for them. */
static gboolean is_same_wait(gconstpointer left, gconstpointer right)
{
	const struct qp_blame *a = left;
	const struct qp_blame *b = right;
	return is_same_waiter(a, b) && a->stack == b->stack && a->kind == b->kind &&
	       a->state == b->state && a->other_stack == b->other_stack && a->device == b->device &&
	       a->syscall == b->syscall && a->uninterruptible == b->uninterruptible &&
	       a->estimated == b->estimated && a->limit == b->limit &&
	       a->time_is_estimated == b->time_is_estimated &&
	       ((const struct qp_wait *)left)->holds_up_another ==
		       ((const struct qp_wait *)right)->holds_up_another &&
	       (a->other == b->other ||
		(a->other && b->other && g_str_equal(a->other->name, b->other->name)));
}

static guint hash_held(gconstpointer key)
{
	const struct held_wait *held = key;
	return held->thread->index * 40503 + g_int64_hash(&held->begin_ns);
}

static gboolean is_same_held(gconstpointer left, gconstpointer right)
{
	const struct held_wait *a = left;
	const struct held_wait *b = right;
	return a->thread == b->thread && a->begin_ns == b->begin_ns;
}

/* `span_begin_ns` tells which single wait it is. */
static struct qp_wait wait_like(const struct summing *summing, const struct qp_blame *blame,
				uint64_t span_begin_ns)
{
	struct held_wait held = { blame->thread, span_begin_ns };
	return (struct qp_wait){ *blame,
				 .holds_up_another = g_hash_table_contains(summing->held, &held) };
}

static struct qp_wait without_other(struct qp_wait wait)
{
	wait.lacks_other = wait.blame.other;
	wait.blame.other = NULL;
	wait.blame.other_stack = NULL;
	return wait;
}

/* The sum that such a piece went into before any was split off, or NULL. */
static struct qp_wait *find_sum(GHashTable *set, const struct qp_blame *blame)
{
	struct qp_wait like = { .blame = *blame };
	struct qp_wait *wait = g_hash_table_lookup(set, &like);
	like = without_other(like);
	return wait ? wait : g_hash_table_lookup(set, &like);
}

static void add_piece(void *data, const struct qp_blame *blame, struct qp_interval piece)
{
	struct summing *summing = data;
	struct qp_wait like = wait_like(summing, blame, summing->span.begin_ns);
	struct qp_wait *wait = g_hash_table_lookup(summing->set, &like);
	if (!wait && summing->waits->len >= QP_MAX_WAITS) {
		like = without_other(like);
		wait = g_hash_table_lookup(summing->set, &like);
	}
	if (!wait) {
		wait = g_memdup2(&like, sizeof(like));
		g_hash_table_add(summing->set, wait);
		g_ptr_array_add(summing->waits, wait);
	}
	if (wait->latest.end_ns != piece.begin_ns || wait->latest_thread != blame->thread ||
	    piece.begin_ns == summing->span.begin_ns) {
		wait->count++;
		wait->latest.begin_ns = piece.begin_ns;
	}
	wait->latest.end_ns = piece.end_ns;
	wait->latest_thread = blame->thread;
	wait->ns += qp_interval_length(piece);
	qp_faults_add(&wait->faults, blame->faults);
	if (qp_interval_length(wait->latest) > wait->max_ns) {
		wait->max_ns = qp_interval_length(wait->latest);
		wait->max_begin_ns = wait->latest.begin_ns;
		wait->blame = like.blame;
	}
}

static void walk_spans(struct summing *summing, enum qp_state state)
{
	qp_walk_lane(&summing->walk, (enum qp_lane_kind)state, &summing->span);
}

static void sum(struct summing *summing, enum qp_state state)
{
	summing->walk.visit = add_piece;
	walk_spans(summing, state);
}

static void add_running_fault(void *summing, const struct qp_blame *blame, struct qp_interval piece)
{
	if (blame->kind == QP_CAUSE_PAGE_FAULT && blame->state == QP_RUNNING)
		add_piece(summing, blame, piece);
}

static void add_kernel_time(void *summing, const struct qp_blame *blame, struct qp_interval piece)
{
	if (blame->kind == QP_CAUSE_KERNEL)
		add_piece(summing, blame, piece);
}

/* Here a thread waits for the kernel without leaving its CPU. */
static void sum_time_in_kernel(struct summing *summing)
{
	summing->walk.visit = add_running_fault;
	qp_walk_lane(&summing->walk, QP_LANE_FAULTS, &summing->span);
	summing->walk.visit = add_kernel_time;
	qp_walk_lane(&summing->walk, QP_LANE_KERNEL, &summing->span);
}

/* A piece of the time of a thread that another, which had work to do, was waiting for. */
static void note_awaited(void *data, const struct qp_blame *blame, struct qp_interval piece)
{
	struct summing *summing = data;
	struct qp_wait *wait = blame->state == QP_BLOCKED ? find_sum(summing->set, blame) : NULL;
	struct qp_stored_span span;
	struct qp_interval cut = piece;
	/* A server that takes a lock for its next request held none while it waited for that. */
	if (!wait || !wait->idle || qp_wait_is_an_event_loops(blame) ||
	    !qp_cut_span(&summing->walk.cursor, blame->thread, &cut, &span))
		return;
	uint64_t length_ns = qp_interval_length(span.during);
	struct held_wait held = { blame->thread, span.during.begin_ns };
	if (qp_interval_length(piece) < MIN(length_ns / NOTABLE_PART, NOTABLE_NS) ||
	    g_hash_table_contains(summing->held, &held))
		return;
	g_hash_table_add(summing->held, g_memdup2(&held, sizeof(held)));
	wait->holding_up_ns += length_ns;
	wait->idle = wait->holding_up_ns < wait->ns / NOTABLE_PART;
	summing->found_more = true;
}

static void follow_delay(void *data, const struct qp_blame *blame, struct qp_interval piece)
{
	struct summing *summing = data;
	if (blame->kind != QP_CAUSE_WAIT)
		return;
	const struct qp_wait *wait = find_sum(summing->set, blame);
	if (wait->idle && !wait_like(summing, blame, summing->span.begin_ns).holds_up_another)
		return;
	struct qp_walk walk = summing->walk;
	walk.visit = note_awaited;
	walk.is_awaited = true;
	qp_walk(&walk, blame->other, piece);
}

/* Where sleeps hold others up, so do their late ends, and those that were ended in another way. */
static void judge_sleeps_alike(const GPtrArray *waits)
{
	QP_FOR_EACH(const struct qp_wait, sleep, waits) {
		if (sleep->idle || !sleep->holding_up_ns || sleep->blame.kind != QP_CAUSE_TIMER)
			continue;
		QP_FOR_EACH(struct qp_wait, wait, waits)
			wait->idle &= wait->blame.thread != sleep->blame.thread ||
				      wait->blame.stack != sleep->blame.stack ||
				      wait->blame.syscall != sleep->blame.syscall;
	}
}

/* At a place that is idle on the whole, the single waits that held up another get their own sum. */
static void split_off_held_waits(struct summing *summing)
{
	g_autoptr(GPtrArray) unsplit G_GNUC_UNUSED = g_steal_pointer(&summing->waits);
	g_autoptr(GHashTable) places = g_steal_pointer(&summing->set);
	summing->waits = g_ptr_array_new_with_free_func(g_free);
	summing->set = g_hash_table_new(hash_wait, is_same_wait);
	sum(summing, QP_BLOCKED);
	QP_FOR_EACH(struct qp_wait, wait, summing->waits) {
		const struct qp_wait *place = find_sum(places, &wait->blame);
		wait->idle = place && place->idle && !wait->holds_up_another;
	}
}

static GPtrArray *sum_waits(const struct qp_host_store *store, bool only_blocked)
{
	g_autoptr(qp_page_cache) cache = qp_page_cache_create(store->spill);
	g_autoptr(GHashTable) held = g_hash_table_new_full(hash_held, is_same_held, g_free, NULL);
	struct summing summing = { .walk = { { store, cache }, .data = &summing },
				   .waits = g_ptr_array_new_with_free_func(g_free),
				   .set = g_hash_table_new(hash_wait, is_same_wait),
				   .held = held };
	sum(&summing, QP_BLOCKED);
	qp_mark_idle_waits(summing.waits);

	summing.walk.visit = follow_delay;
	summing.found_more = true;
	for (int round = 0; summing.found_more && round < MAX_ROUNDS; round++) {
		summing.found_more = false;
		walk_spans(&summing, QP_BLOCKED);
	}
	judge_sleeps_alike(summing.waits);
	if (g_hash_table_size(held))
		split_off_held_waits(&summing);
	if (!only_blocked) {
		sum(&summing, QP_READY);
		sum_time_in_kernel(&summing);
	}
	g_hash_table_destroy(summing.set);
	return summing.waits;
}

GPtrArray *qp_waits_sum(const struct qp_host_store *store)
{
	return sum_waits(store, false);
}

GPtrArray *qp_waits_sum_blocked(const struct qp_host_store *store)
{
	return sum_waits(store, true);
}
