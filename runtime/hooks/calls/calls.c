#include "runtime/hooks/calls/calls.h"

#include "runtime/hooks/names/labels.h"
#include "runtime/hooks/names/patterns.h"
#include "runtime/hooks/thread/known.h"
#include "runtime/hooks/writers/stream.h"

/* Arguments that a caller has yet to pop can put it this far below its own callee. */
#define SP_TOLERANCE 128

void qp_calls_tell_fiber(struct qp_thread *thread)
{
	static uint64_t fiber_count;
	if (thread->stack.id == thread->told_fiber)
		return;
	/* What the thread waited for so far belongs to the stack that it leaves. */
	if (thread->is_recording)
		qp_stream_prepare(thread, 0);
	if (thread->stack.id == QP_UNNAMED_FIBER)
		thread->stack.id = QP_ADD(fiber_count, 1);
	thread->told_fiber = thread->stack.id;
	thread->has_fibers = true;
	thread->intact = 0;
	if (thread->is_recording)
		qp_stream_restate(thread);
}

static void pop(struct qp_thread *thread)
{
	qp_stack_pop(&thread->stack);
	thread->intact = QP_MIN(thread->intact, qp_stack_depth(&thread->stack));
}

void qp_calls_unwind_to(struct qp_thread *thread, const struct qp_frame *frame)
{
	if (thread->stack.top <= frame)
		return;
	if (thread->is_recording)
		qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM);
	uint32_t depth = qp_stack_depth(&thread->stack);
	thread->stack.overflow = 0;
	while (thread->stack.top > frame)
		pop(thread);
	depth -= qp_stack_depth(&thread->stack);
	if (!thread->is_recording)
		return;
	if (depth)
		qp_encode_now(thread, QP_PACKED_UNWIND, QP_NUMBERS(depth));
	qp_stream_commit(thread);
}

struct qp_frame *qp_calls_frame_at(const struct qp_stack *stack, uintptr_t sp)
{
	struct qp_frame *frame = stack->top;
	if (stack->signal_frames && !qp_range_has(qp_signal_stack(), sp))
		for (uint32_t left = stack->signal_frames; left && frame > stack->frames; frame--)
			left -= !!(frame->flags & QP_FRAME_ON_SIGNAL_STACK);
	while (frame->sp < sp)
		frame--;
	return frame;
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

static void enter(struct qp_thread *thread, const struct qp_action *action)
{
	struct qp_stack *stack = &thread->stack;
	struct qp_frame frame = { action->function, .sp = action->sp };
	if (stack->top->sp < action->sp)
		frame.flags = explain_higher_call(thread, action);
	if (stack->overflow || !qp_stack_reserve(stack)) {
		stack->overflow++;
		qp_stream_note(thread, QP_NOTE_TOO_DEEP);
		return;
	}
	const struct qp_known *known = qp_known_get(thread, frame.function);
	uint32_t max_depth = thread->settings->max_depth;
	if (known->is_hidden || (max_depth && qp_stack_depth(stack) >= max_depth))
		frame.flags |= QP_FRAME_HIDDEN;
	if (qp_labels_text(frame.function))
		frame.flags |= QP_FRAME_BLOCK;
	if (known->is_timed) {
		frame.flags |= QP_FRAME_TIMED;
		frame.slow_at_ns = qp_patterns_judge(thread->settings, frame.function).slow_ns +
				   qp_time_ns(CLOCK_MONOTONIC);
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
}

/* It was entered before the hooks woke up. */
static void leave_unseen(struct qp_thread *thread, uintptr_t function)
{
	if (thread->is_recording && !qp_known_get(thread, function)->is_hidden)
		thread->writer->exit(thread, function);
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
		if (frame->flags & QP_FRAME_BLOCK)
			leave_top(thread);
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

void qp_calls_apply(struct qp_thread *thread, const struct qp_action *action)
{
	if (!thread->writer)
		return;
	qp_calls_tell_fiber(thread);
	if (action->kind == QP_ACTION_ENTER)
		enter(thread, action);
	else if (action->kind == QP_ACTION_EXIT || action->kind == QP_ACTION_END_BLOCK)
		leave(thread, action);
	else if (thread->is_recording)
		thread->writer->annotate(thread, action);
}
