/* Each function cuts its stretch of time by one lane and hands every piece on, so none is lost. */
#include "analyzer/query/walk.h"

#include "common/loops.h"

/* The body may shorten `piece`, and is repeated for what is then left. */
#define FOR_EACH_PIECE(piece, whole)                                                               \
	for (struct qp_interval piece = (whole); !qp_interval_is_empty(piece);                     \
	     (piece) = (struct qp_interval){ (piece).end_ns, (whole).end_ns })

const char *qp_cause_kind_name(enum qp_cause_kind kind)
{
	static const char *const names[QP_CAUSE_KIND_COUNT] = {
		[QP_CAUSE_UNKNOWN] = "unknown",
		[QP_CAUSE_OWN_CODE] = "own_code",
		[QP_CAUSE_THREAD] = "thread",
		[QP_CAUSE_PREEMPTED] = "preempted",
		[QP_CAUSE_TIMER] = "timer",
		[QP_CAUSE_IO] = "io",
		[QP_CAUSE_INTERRUPT] = "interrupt",
		[QP_CAUSE_WAKEUP_LATENCY] = "wakeup_latency",
		[QP_CAUSE_FIBER] = "fiber",
		[QP_CAUSE_PROFILER] = "profiler",
		[QP_CAUSE_READY] = "ready",
		[QP_CAUSE_BLOCKED] = "blocked",
		[QP_CAUSE_WAIT] = "wait",
		[QP_CAUSE_PAGE_FAULT] = "page_fault",
		[QP_CAUSE_KERNEL] = "kernel",
		[QP_CAUSE_THROTTLED] = "throttled",
		[QP_CAUSE_TIMER_LATE] = "timer_late",
	};
	return names[kind];
}

bool qp_syscall_waits_for_lock(const char *syscall)
{
	return syscall && (g_str_equal(syscall, QP_SYSCALL_FUTEX_LOCK) ||
			   g_str_equal(syscall, "flock") || g_str_equal(syscall, "fcntl"));
}

static void visit(const struct qp_walk *walk, const struct qp_blame *blame,
		  struct qp_interval piece)
{
	if (!qp_interval_is_empty(piece))
		walk->visit(walk->data, blame, piece);
}

static struct qp_blame blame_of(const struct qp_thread *thread)
{
	return (struct qp_blame){
		.state = QP_UNKNOWN,
		.thread = thread,
		.cpu = QP_NO_CPU,
		.priority = QP_NO_PRIORITY,
		.other_priority = QP_NO_PRIORITY,
	};
}

/* The hooks' usual cost has no exact place, so each piece gives up its share at its start. */
static void visit_less_hooks(const struct qp_walk *walk, const struct qp_blame *blame,
			     const struct qp_stored_stack *stack, struct qp_interval piece)
{
	if (stack && stack->hooks_ns) {
		double share = (double)stack->hooks_ns / (double)stack->active_ns;
		uint64_t hooks_ns = (uint64_t)(share * (double)qp_interval_length(piece) + 0.5);
		struct qp_blame hooks = blame_of(blame->thread);
		hooks.kind = QP_CAUSE_PROFILER;
		hooks.state = blame->state;
		visit(walk, &hooks,
		      (struct qp_interval){ piece.begin_ns, piece.begin_ns + hooks_ns });
		piece.begin_ns += hooks_ns;
	}
	visit(walk, blame, piece);
}

/* Gives the blame the stack that a delay was seen at, which is surer than the lane's. */
static bool cut_delay(const struct qp_walk *walk, struct qp_blame *blame, enum qp_delay_kind kind,
		      struct qp_interval *piece, struct qp_delay *delay)
{
	if (!qp_cut_delay(&walk->cursor, blame->thread, kind, piece, delay))
		return false;
	if (delay->stack) {
		blame->stack = delay->stack;
		blame->estimated = false;
	}
	if (piece->end_ns == delay->end_ns)
		blame->faults = delay->faults;
	return true;
}

/* A page fault inside a system call is a page fault. */
static void walk_running(const struct qp_walk *walk, const struct qp_blame *running,
			 const struct qp_stored_stack *stack, struct qp_interval during)
{
	FOR_EACH_PIECE(piece, during) {
		struct qp_blame blame = *running;
		struct qp_delay delay;
		if (cut_delay(walk, &blame, QP_DELAY_FAULT, &piece, &delay)) {
			blame.kind = QP_CAUSE_PAGE_FAULT;
			visit(walk, &blame, piece);
		} else if (cut_delay(walk, &blame, QP_DELAY_KERNEL, &piece, &delay)) {
			blame.kind = QP_CAUSE_KERNEL;
			blame.syscall = delay.syscall;
			blame.time_is_estimated = delay.is_sampled;
			visit(walk, &blame, piece);
		} else {
			visit_less_hooks(walk, &blame, stack, piece);
		}
	}
}

/* Takes out of the time what interrupts took of the CPU. `stack` is NULL for a waiting thread. */
static void walk_on_cpu(const struct qp_walk *walk, const struct qp_blame *blame, int32_t cpu,
			const struct qp_stored_stack *stack, struct qp_interval during)
{
	FOR_EACH_PIECE(piece, during) {
		struct qp_blame interrupt = *blame;
		interrupt.kind = QP_CAUSE_INTERRUPT;
		if (qp_cut_interrupt(&walk->cursor, cpu, &piece, &interrupt.device))
			visit(walk, &interrupt, piece);
		else if (stack)
			walk_running(walk, blame, stack, piece);
		else
			visit(walk, blame, piece);
	}
}

static void cut_stack(struct qp_walk *walk, const struct qp_thread *thread,
		      struct qp_interval *piece, struct qp_stored_stack *stack)
{
	if (!walk->ignores_stack_lanes)
		qp_cut_stack(&walk->cursor, thread, piece, stack);
	walk->met_sampled_stack |= stack->is_sampled;
}

static void walk_preemption(struct qp_walk *walk, struct qp_blame blame,
			    struct qp_occupant occupant, struct qp_interval during)
{
	blame.kind = QP_CAUSE_PREEMPTED;
	blame.other = occupant.thread;
	blame.other_priority = occupant.priority;
	blame.other_policy = occupant.policy;
	FOR_EACH_PIECE(piece, during) {
		struct qp_stored_stack stack = { 0 };
		cut_stack(walk, occupant.thread, &piece, &stack);
		blame.other_stack = stack.stack;
		blame.other_is_estimated = stack.is_estimated && stack.stack;
		visit(walk, &blame, piece);
	}
}

static void walk_ready(struct qp_walk *walk, struct qp_blame blame,
		       const struct qp_stored_span *span, struct qp_interval during)
{
	blame.priority = span->priority;
	blame.policy = span->policy;
	FOR_EACH_PIECE(piece, during) {
		struct qp_occupant occupant;
		struct qp_delay delay;
		if (qp_cut_delay(&walk->cursor, blame.thread, QP_DELAY_THROTTLE, &piece, &delay)) {
			struct qp_blame throttled = blame;
			throttled.kind = delay.is_in_doubt ? QP_CAUSE_READY : QP_CAUSE_THROTTLED;
			throttled.cpu = QP_NO_CPU;
			throttled.limit = delay.limit;
			visit(walk, &throttled, piece);
			continue;
		}
		blame.cpu = qp_cut_queue(&walk->cursor, blame.thread, span, &piece);
		if (!qp_cut_occupant(&walk->cursor, blame.cpu, &piece, &occupant) ||
		    occupant.thread == blame.thread) {
			blame.kind = QP_CAUSE_READY;
			visit(walk, &blame, piece);
		} else if (occupant.thread) {
			walk_preemption(walk, blame, occupant, piece);
		} else {
			blame.kind = QP_CAUSE_WAKEUP_LATENCY;
			walk_on_cpu(walk, &blame, blame.cpu, NULL, piece);
		}
	}
}

static void visit_wait(const struct qp_walk *walk, struct qp_blame blame,
		       const struct qp_wait_cause *cause, struct qp_interval piece)
{
	static const enum qp_cause_kind kinds[] = {
		[QP_WAIT_UNEXPLAINED] = QP_CAUSE_BLOCKED, [QP_WAIT_THREAD] = QP_CAUSE_WAIT,
		[QP_WAIT_TIMER] = QP_CAUSE_TIMER,         [QP_WAIT_IO] = QP_CAUSE_IO,
		[QP_WAIT_INTERRUPT] = QP_CAUSE_INTERRUPT,
	};
	blame.kind = kinds[cause->kind];
	blame.device = cause->device;
	blame.other = cause->waker ? cause->waker : cause->suspect;
	blame.other_stack = cause->waker_stack;
	visit(walk, &blame, piece);
}

/* A fault that waits for another thread, as for the lock of the address space, leads on to it. */
static void walk_blocked(const struct qp_walk *walk, const struct qp_blame *blocked,
			 const struct qp_wait_cause *cause, struct qp_interval during)
{
	FOR_EACH_PIECE(piece, during) {
		struct qp_blame blame = *blocked;
		struct qp_delay delay;
		bool in_fault = cut_delay(walk, &blame, QP_DELAY_FAULT, &piece, &delay) ||
				!g_strcmp0(blame.syscall, QP_SYSCALL_PAGE_FAULT);
		if (in_fault && cause->kind != QP_WAIT_THREAD) {
			blame.kind = QP_CAUSE_PAGE_FAULT;
			blame.syscall = NULL;
			visit(walk, &blame, piece);
		} else if (cause->deadline_ns && cause->deadline_ns <= piece.begin_ns) {
			blame.kind = QP_CAUSE_TIMER_LATE;
			visit(walk, &blame, piece);
		} else {
			if (cause->deadline_ns)
				piece.end_ns = MIN(piece.end_ns, cause->deadline_ns);
			if (in_fault)
				blame.syscall = QP_SYSCALL_PAGE_FAULT;
			visit_wait(walk, blame, cause, piece);
		}
	}
}

static void walk_state(struct qp_walk *walk, struct qp_blame blame,
		       const struct qp_stored_span *span, const struct qp_stored_stack *stack,
		       struct qp_interval piece)
{
	if (blame.state == QP_RUNNING) {
		blame.kind = walk->is_awaited ? QP_CAUSE_THREAD : QP_CAUSE_OWN_CODE;
		walk_on_cpu(walk, &blame, span->cpu, stack, piece);
	} else if (blame.state == QP_READY) {
		walk_ready(walk, blame, span, piece);
	} else if (blame.state == QP_BLOCKED) {
		blame.syscall = span->syscall;
		blame.priority = span->priority;
		blame.uninterruptible = span->uninterruptible;
		blame.policy = span->policy;
		if (span->lock &&
		    qp_model_lock_was_counter(walk->cursor.store->model, blame.thread->pid,
					      span->lock, piece.begin_ns))
			blame.syscall = g_intern_static_string("futex");
		else
			blame.lock = span->lock;
		walk_blocked(walk, &blame, &span->cause, piece);
	} else {
		visit_less_hooks(walk, &blame, stack, piece);
	}
}

static void walk_span(struct qp_walk *walk, const struct qp_thread *thread,
		      const struct qp_stored_span *span, struct qp_interval during)
{
	FOR_EACH_PIECE(piece, during) {
		struct qp_stored_stack stack = { span->stack, walk->fiber,
						 .is_estimated = span->stack_is_estimated };
		cut_stack(walk, thread, &piece, &stack);
		struct qp_blame blame = blame_of(thread);
		blame.state = span->state;
		if (span->state != QP_READY && qp_cut_stall(&walk->cursor, thread, &piece)) {
			blame.kind = QP_CAUSE_PROFILER;
			blame.is_stall = true;
			visit(walk, &blame, piece);
			continue;
		}
		blame.stack = span->stack_is_backtrace ? span->stack : stack.stack;
		blame.estimated = stack.is_estimated && stack.stack && !span->stack_is_backtrace;
		if (!walk->is_awaited && stack.fiber != walk->fiber) {
			blame.kind = QP_CAUSE_FIBER;
			blame.state = QP_BLOCKED;
			visit(walk, &blame, piece);
		} else {
			walk_state(walk, blame, span, &stack, piece);
		}
	}
}

/* Whoever waits for a thread that does not exist yet waits for the one that will start it. */
static uint64_t walk_before_start(const struct qp_walk *walk, const struct qp_thread *thread,
				  struct qp_interval during)
{
	struct qp_interval before = { during.begin_ns, UINT64_MAX };
	if (qp_cut_lane(&walk->cursor, walk->cursor.store->threads, thread->index,
			(enum qp_lane_kind)QP_READY, &before))
		return during.begin_ns;
	struct qp_interval first = { before.end_ns, UINT64_MAX };
	struct qp_stored_span span;
	if (before.end_ns == UINT64_MAX || !qp_cut_span(&walk->cursor, thread, &first, &span) ||
	    !span.cause.waker)
		return during.begin_ns;
	before.end_ns = MIN(before.end_ns, during.end_ns);
	visit_wait(walk, blame_of(thread), &span.cause, before);
	return before.end_ns;
}

void qp_walk(struct qp_walk *walk, const struct qp_thread *thread, struct qp_interval during)
{
	if (walk->is_awaited)
		during.begin_ns = walk_before_start(walk, thread, during);
	FOR_EACH_PIECE(piece, during) {
		struct qp_stored_span span = { .state = QP_UNKNOWN };
		qp_cut_span(&walk->cursor, thread, &piece, &span);
		walk_span(walk, thread, &span, piece);
	}
}

void qp_walk_lane(struct qp_walk *walk, enum qp_lane_kind kind, struct qp_interval *item)
{
	const struct qp_host_store *store = walk->cursor.store;
	walk->ignores_stack_lanes = true;
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(store->model)) {
		const struct qp_lane *lane =
			qp_group_lane(qp_groups_at(store->threads, thread->index), kind);
		if (!lane || !thread->selected)
			continue;
		struct qp_series_reader reader;
		qp_series_seek(&reader, &lane->items, store->spill, 0, UINT64_MAX, UINT64_MAX);
		while (qp_series_next(&reader)) {
			*item = (struct qp_interval){ reader.item.begin_ns, reader.item.end_ns };
			qp_walk(walk, thread, *item);
		}
	}
}
