#include "analyzer/reports/waits/pairs.h"

#include "analyzer/reports/containers.h"

/* Of a wait for a CPU that more threads than this had meanwhile, the first part has no culprit. */
#define REMEMBERED_OCCUPANTS 1024

/*
 * Threads that share a CPU make a pair with each other. Past the first number of pairs, one thread
 * stands for all of its name; past the second, a new pair has no other side.
 */
#define MANY_PAIRS 50000
#define MAX_PAIRS 200000

struct occupant {
	const struct qp_thread *thread;
	uint64_t begin_ns, end_ns;
	const struct qp_thread *namesake; /* that stands for it, once looked up */
};

struct cpu {
	struct occupant *occupants; /* a ring, or NULL */
	uint64_t count;
};

static guint hash_pair(gconstpointer key)
{
	const struct qp_wait_pair *pair = key;
	const struct qp_ending *ending = &pair->ending;
	guint hash = pair->thread->index * 31 + (pair->stack ? pair->stack->index : 0);
	hash = hash * 40503 + (ending->waker ? ending->waker->index : 0);
	return hash * 31 + (ending->waker_stack ? ending->waker_stack->index : 0) + ending->kind;
}

static gboolean is_same_pair(gconstpointer left, gconstpointer right)
{
	const struct qp_wait_pair *a = left;
	const struct qp_wait_pair *b = right;
	return a->thread == b->thread && a->stack == b->stack && a->ending.kind == b->ending.kind &&
	       a->ending.waker == b->ending.waker &&
	       a->ending.waker_stack == b->ending.waker_stack &&
	       a->ending.device == b->ending.device && a->syscall == b->syscall &&
	       a->uninterruptible == b->uninterruptible;
}

static struct qp_wait_pair *find_or_add(struct qp_wait_pairs *pairs, struct qp_wait_pair like)
{
	if (pairs->latest && is_same_pair(pairs->latest, &like))
		return pairs->latest;
	struct qp_wait_pair *pair = g_hash_table_lookup(pairs->set, &like);
	if (!pair && like.ending.waker && pairs->pairs->len >= MAX_PAIRS) {
		if (!pairs->overflowed)
			qp_model_note(pairs->model,
				      "There are over %d kinds of wait, so later ones lack their "
				      "other side; narrow the view with --tid, --begin and --end.",
				      MAX_PAIRS);
		pairs->overflowed = true;
		bool is_ready = like.ending.kind == QP_CAUSE_PREEMPTED;
		like.ending =
			(struct qp_ending){ .kind = is_ready ? QP_CAUSE_READY : QP_CAUSE_BLOCKED };
		pair = g_hash_table_lookup(pairs->set, &like);
	}
	if (!pair) {
		pair = g_memdup2(&like, sizeof(like));
		g_hash_table_add(pairs->set, pair);
		g_ptr_array_add(pairs->pairs, pair);
	}
	return pairs->latest = pair;
}

static void add(struct qp_wait_pairs *pairs, const struct qp_span *span, struct qp_ending ending,
		uint64_t begin_ns, uint64_t end_ns)
{
	struct qp_wait_pair like = {
		.thread = span->thread,
		.stack = span->stack,
		.ending = ending,
		.syscall = span->state == QP_BLOCKED ? span->syscall : NULL,
		.uninterruptible = span->uninterruptible,
	};
	if (begin_ns >= end_ns)
		return;
	struct qp_wait_pair *pair = find_or_add(pairs, like);
	pair->count++;
	pair->ns += end_ns - begin_ns;
	if (end_ns - begin_ns > pair->max_ns) {
		pair->max_ns = end_ns - begin_ns;
		pair->max_begin_ns = begin_ns;
	}
}

static struct qp_ending kept_off_by(const struct qp_thread *occupant)
{
	return (struct qp_ending){ .kind = occupant ? QP_CAUSE_PREEMPTED : QP_CAUSE_WAKEUP_LATENCY,
				   .waker = occupant };
}

static const struct qp_thread *blame(struct qp_wait_pairs *pairs, struct occupant *occupant)
{
	const struct qp_thread *thread = occupant->thread;
	if (!thread || pairs->pairs->len < MANY_PAIRS)
		return thread;
	if (!occupant->namesake)
		occupant->namesake = g_hash_table_lookup(pairs->by_name, thread->name);
	if (!occupant->namesake || !g_str_equal(occupant->namesake->name, thread->name)) {
		g_hash_table_insert(pairs->by_name, g_strdup(thread->name), (gpointer)thread);
		occupant->namesake = thread;
	}
	return occupant->namesake;
}

/* Goes back through those who had the CPU. */
static void add_in_queue(struct qp_wait_pairs *pairs, const struct qp_span *span, int32_t number,
			 uint64_t begin_ns, uint64_t end_ns)
{
	const struct qp_ending untold = { .kind = QP_CAUSE_READY };
	const struct cpu *cpu = number < 0 ? NULL : qp_sparse_at(pairs->cpus, (guint)number);
	for (uint64_t back = 1; cpu && back <= MIN(cpu->count, REMEMBERED_OCCUPANTS); back++) {
		struct occupant *occupant =
			&cpu->occupants[(cpu->count - back) % REMEMBERED_OCCUPANTS];
		if (occupant->end_ns <= begin_ns)
			break;
		if (occupant->begin_ns >= end_ns || occupant->thread == span->thread)
			continue;
		uint64_t from_ns = MAX(occupant->begin_ns, begin_ns);
		add(pairs, span, untold, occupant->end_ns, end_ns);
		add(pairs, span, kept_off_by(blame(pairs, occupant)), from_ns,
		    MIN(occupant->end_ns, end_ns));
		end_ns = from_ns;
	}
	add(pairs, span, untold, begin_ns, end_ns);
}

static void on_requeue(void *data, const struct qp_requeue *requeue)
{
	struct qp_wait_pairs *pairs = data;
	if (requeue->cause != QP_MIGRATION_WAKEUP)
		*(struct qp_requeue *)qp_sparse_at(pairs->requeues, requeue->thread->index) =
			*requeue;
}

static void add_ready(struct qp_wait_pairs *pairs, const struct qp_span *span)
{
	const struct qp_requeue *move = qp_sparse_at(pairs->requeues, span->thread->index);
	uint64_t begin_ns = span->begin_ns;
	if (move->time_ns > begin_ns && move->time_ns <= span->end_ns) {
		uint64_t known_ns = CLAMP(move->occupied_since_ns, begin_ns, move->time_ns);
		add_in_queue(pairs, span, move->from_cpu, begin_ns, known_ns);
		add(pairs, span, kept_off_by(move->occupant), known_ns, move->time_ns);
		begin_ns = move->time_ns;
	}
	add_in_queue(pairs, span, span->next_cpu == QP_NO_CPU ? span->cpu : span->next_cpu,
		     begin_ns, span->end_ns);
}

static void on_span(void *data, const struct qp_span *span)
{
	if (span->thread->selected && span->state == QP_BLOCKED)
		add(data, span, qp_ending_of(span), span->begin_ns, span->end_ns);
	else if (span->thread->selected && span->state == QP_READY)
		add_ready(data, span);
}

static void on_cpu_span(void *data, const struct qp_cpu_span *span)
{
	struct qp_wait_pairs *pairs = data;
	struct cpu *cpu = qp_sparse_at(pairs->cpus, (guint)span->cpu);
	if (!cpu->occupants)
		cpu->occupants = g_new(struct occupant, REMEMBERED_OCCUPANTS);
	cpu->occupants[cpu->count++ % REMEMBERED_OCCUPANTS] =
		(struct occupant){ span->thread, span->begin_ns, span->end_ns, NULL };
}

static void clear_cpu(gpointer data)
{
	g_free(((struct cpu *)data)->occupants);
}

void *qp_wait_pairs_observe(struct qp_model *model)
{
	static const struct qp_observer observer = {
		.on_span = on_span,
		.on_requeue = on_requeue,
		.on_cpu_span = on_cpu_span,
	};
	struct qp_wait_pairs *pairs = g_new(struct qp_wait_pairs, 1);
	*pairs = (struct qp_wait_pairs){
		.model = model,
		.pairs = g_ptr_array_new_with_free_func(g_free),
		.set = g_hash_table_new(hash_pair, is_same_pair),
		.by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.cpus = qp_sparse_create(sizeof(struct cpu), clear_cpu),
		.requeues = qp_sparse_create(sizeof(struct qp_requeue), NULL),
	};
	qp_model_observe(model, &observer, pairs);
	return pairs;
}

void qp_wait_pairs_destroy(struct qp_wait_pairs *pairs)
{
	g_hash_table_destroy(pairs->set);
	g_hash_table_destroy(pairs->by_name);
	g_ptr_array_unref(pairs->pairs);
	g_array_unref(pairs->cpus);
	g_array_unref(pairs->requeues);
	g_free(pairs);
}
