#include "runtime/hooks/calls/unwinding.h"

#include <unwind.h>

#include "runtime/hooks/calls/calls.h"
#include "runtime/hooks/names/eh_frame.h"

/* "GNUCC++", less the last byte, which tells a rethrown std::exception_ptr. */
#define LIBSTDCXX_CLASS UINT64_C(0x474e5543432b2b)

/* The end of the C++ ABI's __cxa_exception. */
struct exception_header {
	int handler_count, handler_switch_value;
	const void *action_record, *language_specific_data, *catch_temp, *adjusted_pointer;
};

/*
 * Inlined calls share their caller's stack pointer. But each instrumented function also has a copy
 * of its own, whose tables tell whether the code at hand can be part of it.
 */
static struct qp_frame *find_owner(const struct qp_stack *stack, uintptr_t sp,
				   enum qp_handling handling)
{
	struct qp_frame *frame = qp_stack_frame_at(stack, sp);
	while (frame->sp == sp && frame[-1].sp == sp && !(frame->flags & QP_FRAME_BLOCK) &&
	       qp_eh_frame_handling(frame->function) < handling)
		frame--;
	return frame;
}

void qp_unwinding_land(struct qp_thread *thread, uintptr_t sp)
{
	if (sp >= thread->stack.handler_sp)
		thread->stack.exception = NULL;
	struct qp_frame *frame = find_owner(&thread->stack, sp, QP_MAY_CLEAN_UP);
	qp_calls_unwind_to(thread, frame);
	for (; frame->sp == sp; frame--)
		frame->flags |= QP_FRAME_THROWN_FROM;
}

static struct qp_frame *find_catcher(const struct qp_stack *stack, uintptr_t sp)
{
	struct qp_frame *catcher = find_owner(stack, sp, QP_MAY_CATCH);
	/* A frame further out may be running a destructor that throws and catches by itself. */
	for (struct qp_frame *frame = catcher; frame->sp == sp; frame--)
		frame->flags &= ~QP_FRAME_THROWN_FROM;
	return catcher;
}

void qp_unwinding_catch(struct qp_thread *thread, uintptr_t sp)
{
	if (sp >= thread->stack.handler_sp)
		thread->stack.exception = NULL;
	qp_calls_unwind_to(thread, find_catcher(&thread->stack, sp));
}

/* Only libstdc++ tells the unwinder before it frees an exception, so only its can be watched. */
void qp_unwinding_expect_catch(struct qp_thread *thread, uintptr_t sp, const void *exception,
			       bool may_be_seen)
{
	const struct _Unwind_Exception *thrown = exception;
	if (!thread->stack.exception && thrown && thrown->exception_class >> 8 == LIBSTDCXX_CLASS) {
		thread->stack.handler_sp = sp;
		thread->stack.exception = exception;
	} else if (!may_be_seen) {
		qp_unwinding_catch(thread, sp);
	}
}

void qp_unwinding_poll(struct qp_thread *thread, const void *deleted)
{
	const struct exception_header *end = thread->stack.exception;
	if (!end || (end != deleted && end[-1].handler_count <= 0))
		return;
	thread->stack.exception = NULL;
	qp_calls_unwind_late(thread, find_catcher(&thread->stack, thread->stack.handler_sp));
}
