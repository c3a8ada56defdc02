#include "runtime/hooks/calls/fibers.h"

#include "runtime/hooks/names/prologue.h"
#include "runtime/hooks/system/own_stack.h"
#include "runtime/hooks/thread/parked.h"
#include "runtime/hooks/writers/stream.h"

/* A stack surely covers this much around a stack pointer, and a switch saves its registers in it.
 */
#define MARGIN 256
/* A stack of unknown size is taken to go on this far. Hardly any is under 8 KiB. */
#define NEAR (6 * 1024)
#define LARGEST_FIBER ((uintptr_t)1 << 30)

/* An empty stack's pointer is the end of its memory, and so belongs to it. */
static struct qp_range stack_pointers_in(struct qp_range memory)
{
	return (struct qp_range){ memory.begin + 1, memory.end + 1 };
}

static struct qp_stack new_fiber(const struct qp_thread *thread, struct qp_range known_memory)
{
	struct qp_stack fiber;
	qp_stack_init(&fiber, qp_stack_new_id());
	fiber.memory = known_memory;
	fiber.is_memory_known = known_memory.end;
	fiber.idle_count = thread->idle_count;
	return fiber;
}

static void end_fiber(struct qp_thread *thread, struct qp_stack *fiber)
{
	if (thread->is_recording)
		qp_stream_record(thread, QP_PACKED_FIBER_END, QP_NUMBERS(fiber->id));
	qp_stack_deinit(fiber);
}

static void park(struct qp_thread *thread, struct qp_stack *fiber)
{
	if (!qp_range_has(fiber->memory, fiber->parked_sp))
		fiber->parked_sp = fiber->memory.end - 1;
	struct qp_stack *displaced = fiber->memory.end ? qp_parked_add(fiber) : fiber;
	if (displaced)
		end_fiber(thread, displaced);
}

static void set_reach(struct qp_stack *stack, struct qp_range range)
{
	stack->reach_begin = range.begin;
	stack->reach_size = range.end - range.begin;
}

static void extend_to(struct qp_stack *stack, uintptr_t sp)
{
	struct qp_range *memory = &stack->memory;
	if (!stack->is_memory_known && !qp_range_has(*memory, sp))
		*memory = (struct qp_range){
			memory->end ? QP_MIN(memory->begin, sp - MARGIN) : sp - MARGIN,
			QP_MAX(memory->end, sp + MARGIN),
		};
	set_reach(stack, *memory);
}

static struct qp_stack *own_stack_of(struct qp_thread *thread)
{
	struct qp_stack *own =
		thread->stack.id == QP_OWN_STACK ? &thread->stack : &thread->own_stack;
	if (!own->memory.end)
		own->memory = qp_own_stack(&own->is_memory_known);
	return own;
}

/* The stack that `sp` is on, or NULL for a new one. A parked fiber must then be run or ended. */
static struct qp_stack *find(struct qp_thread *thread, uintptr_t sp)
{
	struct qp_stack *own = own_stack_of(thread), *best = NULL;
	/* A fiber can be an array on the thread's stack, but only above the innermost call. */
	if (own != &thread->stack && qp_range_has(own->memory, sp) && sp <= own->parked_sp + MARGIN)
		return own;
	struct qp_fit best_fit = { .distance = NEAR };
	struct qp_stack *held[] = { &thread->stack, own };
	for (size_t i = 0; i < 2; i++) {
		struct qp_fit fit = qp_stack_fit(held[i], sp);
		if (qp_fit_is_better(fit, best_fit)) {
			best_fit = fit;
			best = held[i];
		}
	}
	/* While the process was idle, fibers came and went unseen. */
	struct qp_stack *parked;
	while ((parked = qp_parked_take(sp, best_fit)) && parked->idle_count != thread->idle_count)
		qp_stack_deinit(parked);
	return parked ? parked : best;
}

static void emit_switch(struct qp_thread *thread)
{
	thread->emitted_fiber = thread->stack.id;
	thread->has_fibers = true;
	thread->intact = 0;
	if (thread->is_recording)
		qp_stream_restate(thread);
}

/* The caller has set the present stack's `parked_sp`. */
static void switch_to(struct qp_thread *thread, struct qp_stack *next, bool ends_present)
{
	/* What the thread waited for so far belongs to the stack that it leaves. */
	if (thread->is_recording)
		qp_stream_prepare(thread, 0);
	struct qp_stack left = thread->stack;
	left.idle_count = thread->idle_count;
	left.pid = qp_process.origin.pid;
	if (left.id == QP_OWN_STACK)
		thread->own_stack = left;
	qp_stack_move(&thread->stack, next);
	if (next == &thread->own_stack)
		qp_stack_init(next, QP_OWN_STACK);
	if (thread->stack.pid != left.pid)
		qp_stack_mark_inherited(&thread->stack);
	emit_switch(thread);
	if (left.id == QP_OWN_STACK)
		return;
	if (ends_present)
		end_fiber(thread, &left);
	else
		park(thread, &left);
}

static void switch_unseen(struct qp_thread *thread, struct qp_stack *next)
{
	struct qp_stack *present = &thread->stack;
	if (thread->is_recording && !(qp_stack_is_empty(present) && qp_stack_is_empty(next))) {
		qp_stream_prepare_late(thread, QP_PACKED_RECORD_ROOM);
		qp_encode_now(thread, QP_PACKED_UNSEEN_SWITCH, QP_NUMBERS(next->id));
		qp_stream_commit(thread);
		qp_stream_note(thread, QP_NOTE_UNSEEN_SWITCH);
	}
	present->parked_sp = qp_stack_is_empty(present) ? 0 : present->top->sp;
	switch_to(thread, next, false);
}

/* A large frame puts a call far from its caller. An exit hook may run after the frame is gone. */
static struct qp_stack *find_across_frame(struct qp_thread *thread, const struct qp_action *action)
{
	bool is_call = action->kind == QP_ACTION_ENTER || action->kind == QP_ACTION_EXIT;
	if (!is_call || action->flags & QP_FRAME_BLOCK)
		return NULL;
	/* A site comes before its own frame, and so lies beyond its caller's. */
	bool is_site = action->flags & QP_FRAME_SITE;
	if (is_site && (action->kind == QP_ACTION_EXIT || qp_stack_is_empty(&thread->stack)))
		return NULL;
	uintptr_t size =
		qp_prologue_frame_size(is_site ? thread->stack.top->function : action->function);
	if (!size)
		return NULL;
	return find(thread,
		    action->kind == QP_ACTION_ENTER ? action->sp + size : action->sp - size);
}

/* Whether a call begins where the fiber's outermost did, so that this is a new fiber. */
static bool starts_anew(const struct qp_stack *fiber, const struct qp_action *action)
{
	if (action->kind != QP_ACTION_ENTER || qp_stack_is_empty(fiber))
		return false;
	const struct qp_frame *outermost = &fiber->frames[1];
	return !(outermost->flags & QP_FRAME_BLOCK) &&
	       (action->sp > outermost->sp ||
		(action->sp == outermost->sp && action->function == outermost->function));
}

static bool enter_signal_stack(struct qp_thread *thread, uintptr_t sp)
{
	struct qp_range signal_stack = qp_signal_stack();
	if (qp_range_has(signal_stack, sp))
		set_reach(&thread->stack, signal_stack);
	return qp_range_has(signal_stack, sp);
}

__attribute__((noinline)) static void locate(struct qp_thread *thread,
					     const struct qp_action *action)
{
	uintptr_t sp = action->sp;
	struct qp_stack fresh, *next = &thread->stack;
	own_stack_of(thread);
	if (!qp_range_has(next->memory, sp))
		next = find(thread, sp);
	/* The signal stack too can be an array on the thread's stack. */
	bool is_odd = !next || (next == &thread->own_stack && sp > next->parked_sp);
	if (is_odd && enter_signal_stack(thread, sp))
		return;
	next = next ? next : find_across_frame(thread, action);
	if (next && next != &thread->stack && next != &thread->own_stack &&
	    starts_anew(next, action)) {
		end_fiber(thread, next);
		next = NULL;
	}
	if (!next) {
		fresh = new_fiber(thread, (struct qp_range){ 0 });
		next = &fresh;
	}
	if (next != &thread->stack)
		switch_unseen(thread, next);
	extend_to(&thread->stack, sp);
}

void qp_fibers_follow(struct qp_thread *thread, const struct qp_action *action)
{
	if (QP_UNLIKELY(!qp_stack_reaches(&thread->stack, action->sp)))
		locate(thread, action);
	if (QP_UNLIKELY(thread->stack.id != thread->emitted_fiber))
		emit_switch(thread);
}

void qp_fibers_create(struct qp_thread *thread, struct qp_range memory)
{
	if (memory.end - memory.begin - 1 >= LARGEST_FIBER)
		return;
	struct qp_stack fiber = new_fiber(thread, stack_pointers_in(memory));
	for (struct qp_stack *old; (old = qp_parked_take_from(fiber.memory));)
		end_fiber(thread, old);
	park(thread, &fiber);
}

/* For a fiber that was made before the hooks woke up. Empty unless it is credible. */
static struct qp_range claimed_memory(const struct qp_jump *jump)
{
	struct qp_range memory = stack_pointers_in(jump->memory);
	bool is_credible =
		memory.end - memory.begin <= LARGEST_FIBER && qp_range_has(memory, jump->to_sp);
	return is_credible ? memory : (struct qp_range){ 0 };
}

static void go_to(struct qp_thread *thread, uintptr_t sp, struct qp_range claimed,
		  bool ends_present)
{
	struct qp_stack fresh, *next = find(thread, sp);
	if (!next && !claimed.end && enter_signal_stack(thread, sp))
		return;
	if (!next || (claimed.end && next->id == QP_OWN_STACK && sp > next->parked_sp + MARGIN)) {
		fresh = new_fiber(thread, claimed);
		next = &fresh;
	}
	if (next != &thread->stack)
		switch_to(thread, next, ends_present);
	extend_to(&thread->stack, sp);
}

static bool has_frame_at(const struct qp_stack *stack, uintptr_t sp)
{
	return qp_stack_reaches(stack, sp) && qp_stack_frame_at(stack, sp)->sp == sp;
}

uint64_t qp_fibers_jump(struct qp_thread *thread, const struct qp_jump *jump)
{
	qp_fibers_follow(thread, &(struct qp_action){ QP_ACTION_MARK, .sp = jump->from_sp });
	uint64_t id = thread->stack.id;
	thread->stack.parked_sp = jump->from_sp;
	if (!has_frame_at(&thread->stack, jump->to_sp))
		go_to(thread, jump->to_sp, claimed_memory(jump), false);
	return id;
}

void qp_fibers_arrive(struct qp_thread *thread, uintptr_t sp, uint64_t id)
{
	struct qp_stack *stack = &thread->stack;
	/* No wrapper sees a fiber return to its uc_link. */
	if (!qp_stack_reaches(stack, sp))
		go_to(thread, sp, (struct qp_range){ 0 }, qp_stack_is_empty(stack));
	if (id == QP_NO_FIBER || id == stack->id || stack->id == QP_OWN_STACK ||
	    !qp_range_has(stack->memory, sp))
		return;
	/* Fibers take turns on this memory, and these calls are another one's. */
	struct qp_stack fresh = new_fiber(thread, stack->memory);
	fresh.is_memory_known = stack->is_memory_known;
	switch_to(thread, &fresh, true);
	extend_to(stack, sp);
}
