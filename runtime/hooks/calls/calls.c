#include "runtime/hooks/calls/calls.h"

#include "runtime/hooks/calls/budget.h"
#include "runtime/hooks/calls/late.h"
#include "runtime/hooks/names/drops.h"
#include "runtime/hooks/names/eh_frame.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/names/patching.h"
#include "runtime/hooks/names/patterns.h"
#include "runtime/hooks/thread/known.h"
#include "runtime/hooks/writers/stream.h"

/* Arguments that a caller has yet to pop can put it this far below its own callee. */
#define SP_TOLERANCE 128

static void pop(struct qp_thread *thread)
{
	qp_stack_pop(&thread->stack);
	thread->intact = QP_MIN(thread->intact, qp_stack_depth(&thread->stack));
}

static void unwind(struct qp_thread *thread, const struct qp_frame *frame, bool is_late)
{
	if (thread->stack.top <= frame)
		return;
	if (thread->is_recording)
		(is_late ? qp_stream_prepare_late : qp_stream_prepare)(thread,
								       QP_PACKED_RECORD_ROOM);
	uint32_t depth = qp_stack_depth(&thread->stack);
	thread->stack.overflow = 0;
	while (thread->stack.top > frame)
		pop(thread);
	depth -= qp_stack_depth(&thread->stack);
	if (!thread->is_recording)
		return;
	if (depth)
		qp_encode_now(thread, QP_PACKED_UNWIND, (uint64_t[]){ depth, 1 }, 1 + is_late);
	qp_stream_commit(thread);
}

void qp_calls_unwind_to(struct qp_thread *thread, const struct qp_frame *frame)
{
	unwind(thread, frame, false);
}

void qp_calls_unwind_late(struct qp_thread *thread, const struct qp_frame *frame)
{
	unwind(thread, frame, true);
}

/*
 * A call begins above the innermost one: a handler runs on a stack of its own, or there was a jump
 * that no wrapper saw. Returns flags for the new frame.
 */
static uint32_t explain_higher_call(struct qp_thread *thread, const struct qp_action *action)
{
	const struct qp_frame *top = thread->stack.top, *frame = top;
	if (top->flags & QP_FRAME_BLOCK)
		return 0;
	struct qp_range signal_stack = qp_signal_stack();
	if (qp_range_has(signal_stack, action->sp) && !qp_range_has(signal_stack, top->sp))
		return QP_FRAME_ON_SIGNAL_STACK;
	while (frame->sp < action->sp)
		frame--;
	bool is_called_anew = frame->sp == action->sp && frame->function == action->function;
	if (is_called_anew || action->sp - top->sp > SP_TOLERANCE)
		qp_calls_unwind_to(thread, frame - is_called_anew);
	return 0;
}

/*
 * Nothing shares a site's stack pointer, so the calls at or below it are over: they were patched
 * out while they were open, or left by a jump that no wrapper saw. Returns flags for a new frame.
 */
static uint32_t end_calls_below_site(struct qp_thread *thread, uintptr_t sp)
{
	const struct qp_frame *frame = thread->stack.top;
	if (frame->sp > sp || frame->flags & QP_FRAME_BLOCK)
		return 0;
	struct qp_range signal_stack = qp_signal_stack();
	bool is_handler = qp_range_has(signal_stack, sp);
	while (frame->sp <= sp && (!is_handler || qp_range_has(signal_stack, frame->sp)))
		frame--;
	qp_calls_unwind_to(thread, frame);
	return frame->sp <= sp ? QP_FRAME_ON_SIGNAL_STACK : 0;
}

/* The time of the event that is being applied, also while the thread does not record. */
static uint64_t event_ticks(const struct qp_thread *thread)
{
	if (thread->replayed_ticks)
		return thread->replayed_ticks;
	return thread->is_recording ? thread->event_ticks : qp_clock_read(&qp_process.clock);
}

/* Where a function's entry site lies in a loop, each turn costs what a call would. */
static bool is_turn_of_loop(struct qp_thread *thread, const struct qp_action *action)
{
	const struct qp_frame *top = thread->stack.top;
	if (top->function != action->function || top->sp != action->sp ||
	    !qp_known_get(thread, action->function)->entry_repeats)
		return false;
	if (top->flags & QP_FRAME_BUDGETED) {
		qp_budget_count(thread, action->function, 0);
		qp_budget_before_call(thread, action->function);
	}
	return true;
}

static void enter(struct qp_thread *thread, const struct qp_action *action)
{
	struct qp_stack *stack = &thread->stack;
	struct qp_frame frame = { action->function, action->sp, action->flags,
				  .scope = action->scope };
	bool is_site = action->flags & QP_FRAME_SITE;
	if (is_site && is_turn_of_loop(thread, action))
		return;
	if (is_site)
		frame.flags |= end_calls_below_site(thread, action->sp);
	else if (stack->top->sp < action->sp)
		frame.flags |= explain_higher_call(thread, action);
	if (is_site)
		qp_budget_before_call(thread, frame.function);
	if (is_site && qp_known_get(thread, frame.function)->is_hidden) {
		thread->excluded += thread->is_recording;
		return;
	}
	if (stack->overflow || !qp_stack_reserve(stack)) {
		stack->overflow++;
		qp_stream_note(thread, QP_NOTE_TOO_DEEP);
		return;
	}
	const struct qp_known *known = qp_known_get(thread, frame.function);
	uint32_t max_depth = thread->settings->max_depth;
	if (known->is_hidden || (max_depth && qp_stack_depth(stack) >= max_depth))
		frame.flags |= QP_FRAME_HIDDEN;
	if (known->is_timed) {
		struct qp_verdict verdict = qp_patterns_judge(thread->settings, frame.function);
		uint64_t now_ns = qp_time_ns(CLOCK_MONOTONIC);
		frame.flags |= QP_FRAME_TIMED;
		frame.slow_at_ns = verdict.slow_ns ? now_ns + verdict.slow_ns : UINT64_MAX;
		if (verdict.late_ns)
			qp_late_check(thread, frame.function, now_ns, verdict.late_ns);
	} else if (is_site && !known->is_kept &&
		   (thread->is_recording || !qp_patching_may_give_up())) {
		frame.flags |= thread->site_flags;
		frame.begin_ticks = event_ticks(thread);
	}
	if (frame.flags & QP_FRAME_HIDDEN)
		thread->excluded += thread->is_recording;
	else if (thread->is_recording)
		thread->writer->enter(thread, frame.function);
	qp_stack_push(stack, frame);
}

static void leave_top(struct qp_thread *thread)
{
	struct qp_frame frame = *thread->stack.top;
	if (frame.flags & QP_FRAME_THROWN_FROM) {
		qp_calls_unwind_to(thread, thread->stack.top - 1);
	} else {
		if (thread->is_recording && !(frame.flags & QP_FRAME_HIDDEN))
			thread->writer->exit(thread, frame.function);
		pop(thread);
	}
	if (frame.flags & QP_FRAME_TIMED && thread->is_recording &&
	    qp_time_ns(CLOCK_MONOTONIC) > frame.slow_at_ns)
		QP_ADD(qp_process.control->slow_calls, 1);
	if (frame.flags & QP_FRAME_BUDGETED && thread->settings->budget) {
		uint64_t now = event_ticks(thread);
		qp_budget_count(thread, frame.function, now - QP_MIN(frame.begin_ticks, now));
	}
}

/* It was entered before the hooks woke up. */
static void leave_unseen(struct qp_thread *thread, uintptr_t function)
{
	if (thread->is_recording && !qp_known_get(thread, function)->is_hidden)
		thread->writer->exit(thread, function);
}

static bool is_block(const struct qp_frame *frame, uint32_t scope)
{
	return frame->flags & QP_FRAME_BLOCK && frame->scope == scope;
}

/* Calls nest in a recording, so what began since the block did is cut in two at its end. */
static void leave_out_of_order(struct qp_thread *thread, struct qp_frame *block)
{
	const struct qp_frame *last = thread->stack.top;
	qp_calls_unwind_to(thread, block);
	leave_top(thread);
	if (thread->is_recording)
		qp_stream_prepare(thread, 0);
	for (const struct qp_frame *frame = block + 1; frame <= last; frame++)
		if (!(frame->flags & QP_FRAME_IN_COROUTINE))
			qp_stack_push(&thread->stack, *frame);
	if (thread->is_recording)
		qp_stream_restate(thread);
}

/* A block that is not here was cut short already, or began on another thread. */
static void leave_block(struct qp_thread *thread, uint32_t scope)
{
	struct qp_frame *frame = thread->stack.top;
	if (is_block(frame, scope)) {
		leave_top(thread);
		return;
	}
	if (!scope)
		return;
	while (frame > thread->stack.frames && !is_block(frame, scope))
		frame--;
	if (frame > thread->stack.frames)
		leave_out_of_order(thread, frame);
}

/* The calls past the last frame are not counted, since some of them may have no exit. */
static void leave_site(struct qp_thread *thread, const struct qp_action *action)
{
	struct qp_stack *stack = &thread->stack;
	if (stack->overflow && action->sp < stack->top->sp)
		return;
	stack->overflow = 0;
	const struct qp_frame *frame = stack->top;
	if ((frame->function != action->function || frame->sp != action->sp) &&
	    qp_known_get(thread, action->function)->is_hidden)
		return;
	while (frame > stack->frames &&
	       (frame->function != action->function || frame->sp != action->sp))
		frame--;
	if (frame > stack->frames) {
		qp_calls_unwind_to(thread, frame);
		leave_top(thread);
		return;
	}
	end_calls_below_site(thread, action->sp);
	if (qp_stack_is_empty(stack))
		leave_unseen(thread, action->function);
}

static void leave(struct qp_thread *thread, const struct qp_action *action)
{
	struct qp_stack *stack = &thread->stack;
	if (stack->overflow) {
		stack->overflow--;
		return;
	}
	const struct qp_frame *frame = stack->top;
	if (action->kind == QP_ACTION_END_BLOCK) {
		leave_block(thread, action->scope);
		return;
	}
	while (frame > stack->frames && frame->function != action->function)
		frame--;
	if (frame > stack->frames) {
		qp_calls_unwind_to(thread, frame);
		leave_top(thread);
	} else if (qp_stack_is_empty(stack)) {
		leave_unseen(thread, action->function);
	}
}

/*
 * No hook sees a coroutine suspend. But it has if its caller goes on, or if one of its blocks
 * begins again at the same depth. Its blocks then end, as incomplete, where they were last seen to
 * run.
 */
static void cut_suspended_blocks(struct qp_thread *thread, const struct qp_action *action)
{
	const struct qp_frame *frame = thread->stack.top, *kept = frame;
	for (; frame->flags & QP_FRAME_IN_COROUTINE; frame--) {
		if (action->kind == QP_ACTION_END_BLOCK && frame->scope == action->scope)
			break;
		bool is_again = action->flags & QP_FRAME_IN_COROUTINE && frame->sp == action->sp &&
				!((frame->flags ^ action->flags) >> QP_FRAME_SITE_SHIFT);
		if (is_again || frame->sp < action->sp)
			kept = frame - 1;
	}
	/* An instrumented coroutine has an exit of its own, which is on time. */
	if (kept < thread->stack.top &&
	    !(action->kind == QP_ACTION_EXIT &&
	      kept->sp == (action->flags & QP_FRAME_SITE ? action->sp : kept[1].sp)) &&
	    qp_range_has(thread->stack.memory, action->sp))
		qp_calls_unwind_late(thread, kept);
}

/* Whoever tags a call wants to see it. */
static void keep_tagged(struct qp_thread *thread)
{
	struct qp_frame *top = thread->stack.top;
	if (!(top->flags & QP_FRAME_BUDGETED))
		return;
	top->flags &= ~QP_FRAME_BUDGETED;
	qp_known_get(thread, top->function)->is_kept = true;
	qp_drops_keep(qp_modules_find(top->function), top->function);
}

/* Such a tag would pass for the caller's, unless the function has a block open. */
static bool is_from_dropped(const struct qp_thread *thread, const struct qp_action *tag)
{
	if (!qp_drops_exist() || thread->stack.top->sp <= tag->sp)
		return false;
	const struct qp_module *module = qp_modules_find(tag->return_address);
	uintptr_t function = qp_eh_frame_function_at(module, tag->return_address - 1);
	return function && qp_drops_has(module, function);
}

void qp_calls_apply(struct qp_thread *thread, const struct qp_action *action)
{
	if (action->kind == QP_ACTION_TAG_INT || action->kind == QP_ACTION_TAG_TEXT) {
		if (is_from_dropped(thread, action))
			return;
		keep_tagged(thread);
		thread->sets_tag = true;
	}
	cut_suspended_blocks(thread, action);
	if (action->kind == QP_ACTION_ENTER)
		enter(thread, action);
	else if (action->flags & QP_FRAME_SITE)
		leave_site(thread, action);
	else if (action->kind == QP_ACTION_EXIT || action->kind == QP_ACTION_END_BLOCK)
		leave(thread, action);
	else if (thread->is_recording)
		thread->writer->annotate(thread, action);
}
