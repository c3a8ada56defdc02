/* longjmp() and its kin, and the ucontext functions: the stack changes with no exit hook. */
#include <setjmp.h>

#include "runtime/hooks/calls/calls.h"
#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/lifetime.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/writers/stream.h"

static uintptr_t unrotated_sp(const struct __jmp_buf_tag *buffer)
{
	uintptr_t word = (uintptr_t)buffer->__jmpbuf[QP_JMP_BUF_SP];
	return word >> QP_JMP_BUF_ROTATION | word << (64 - QP_JMP_BUF_ROTATION) % 64;
}

/* glibc scrambles a saved stack pointer with a key, which a known one gives away. */
__attribute__((noinline)) static uintptr_t find_key(void)
{
	jmp_buf buffer;
	uintptr_t sp;
	_setjmp(buffer);
	__asm__ volatile(QP_READ_SP : "=r"(sp));
	return unrotated_sp(buffer) ^ sp;
}

static void end_fiber(struct qp_thread *thread, const struct qp_stack *next)
{
	struct qp_stack ended = thread->stack;
	if (ended.id == QP_OWN_STACK)
		thread->own_stack = ended;
	thread->stack = *next;
	if (next->id == QP_OWN_STACK)
		qp_stack_init(&thread->own_stack, QP_OWN_STACK);
	if (next->id != QP_UNNAMED_FIBER)
		qp_calls_tell_fiber(thread);
	if (ended.id == QP_OWN_STACK)
		return;
	if (thread->is_recording && ended.id != QP_UNNAMED_FIBER)
		qp_stream_record(thread, QP_PACKED_FIBER_END, QP_NUMBERS(ended.id));
	if (thread->told_fiber == ended.id)
		thread->told_fiber = QP_OWN_STACK;
	qp_stack_deinit(&ended);
}

static void return_to_own_stack(struct qp_thread *thread)
{
	if (thread->stack.id != QP_OWN_STACK)
		end_fiber(thread, &thread->own_stack);
}

/*
 * A function that calls setjmp() is never inlined, so of the frames that share its stack pointer
 * it is the outermost. The others were inlined into it, and entered since.
 */
static void jump_to(struct qp_thread *thread, uintptr_t sp)
{
	if (thread->stack.memory.end && !qp_range_has(thread->stack.memory, sp) &&
	    !qp_range_has(qp_signal_stack(), sp))
		return_to_own_stack(thread);
	const struct qp_frame *frame = qp_calls_frame_at(&thread->stack, sp);
	for (const struct qp_frame *inner = frame; inner->sp == sp; inner--)
		if (!(inner->flags & QP_FRAME_BLOCK) && inner[-1].sp == sp)
			frame = inner - 1;
	qp_calls_unwind_to(thread, frame);
}

static void before_longjmp(const struct __jmp_buf_tag *buffer)
{
	if (!qp_process_is_active())
		return;
	uintptr_t sp = unrotated_sp(buffer) ^ find_key();
	struct qp_thread *thread = qp_thread_lock_if_known(sp);
	if (!thread)
		return;
	jump_to(thread, sp);
	qp_thread_unlock(thread);
}

#define DEFINE_LONGJMP(name, which)                                                                \
	QP_EXPORT __attribute__((noreturn)) void name(jmp_buf buffer, int value)                   \
	{                                                                                          \
		before_longjmp(buffer);                                                            \
		QP_REAL(longjmp, which)(buffer, value);                                            \
		__builtin_unreachable();                                                           \
	}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
DEFINE_LONGJMP(longjmp, QP_WRAPPED_LONGJMP)
DEFINE_LONGJMP(_longjmp, QP_WRAPPED_BARE_LONGJMP)
DEFINE_LONGJMP(siglongjmp, QP_WRAPPED_SIGLONGJMP)
DEFINE_LONGJMP(__longjmp_chk, QP_WRAPPED_LONGJMP_CHK)

/* Empty unless makecontext() gave the context a stack. On aarch64 it starts at its very end. */
static struct qp_range fiber_memory(const ucontext_t *context)
{
	uintptr_t begin = (uintptr_t)context->uc_stack.ss_sp;
	struct qp_range memory = { begin, begin + context->uc_stack.ss_size };
	return qp_range_has(memory, qp_cpu_context_sp(context) - 1) ? memory
								    : (struct qp_range){ 0 };
}

/* If the context turns out to be one that waits in swapcontext(), that puts its own stack back. */
static void go_to(struct qp_thread *thread, const ucontext_t *context)
{
	struct qp_stack fresh;
	qp_stack_init(&fresh, QP_UNNAMED_FIBER);
	fresh.memory = fiber_memory(context);
	if (fresh.memory.end && fresh.memory.end != thread->stack.memory.end) {
		end_fiber(thread, &fresh);
		return;
	}
	if (thread->stack.id == QP_UNNAMED_FIBER && !thread->stack.memory.end)
		return_to_own_stack(thread);
	uintptr_t sp = qp_cpu_context_sp(context);
	if (thread->stack.memory.end && !qp_range_has(thread->stack.memory, sp))
		return_to_own_stack(thread);
	qp_calls_unwind_to(thread, qp_calls_frame_at(&thread->stack, sp));
}

QP_EXPORT int setcontext(const ucontext_t *context)
{
	struct qp_thread *thread = qp_thread_lock_if_known(QP_CALLER_SP());
	if (thread) {
		go_to(thread, context);
		qp_thread_unlock(thread);
	}
	return QP_REAL(setcontext, QP_WRAPPED_SETCONTEXT)(context);
}

/* A fiber's frames wait on its own stack, so whichever thread resumes it finds them. */
struct parked {
	struct qp_stack stack;
	uint32_t idle_count;
};

static bool park(struct parked *parked, const ucontext_t *next, uintptr_t sp)
{
	/* A thread that has made no call yet may be about to run fibers that do. */
	struct qp_thread *thread = QP_LOAD(qp_process.control->has_calls)
					   ? qp_thread_lock(sp)
					   : qp_thread_lock_if_known(sp);
	if (!thread)
		return false;
	*parked = (struct parked){ thread->stack, thread->idle_count };
	if (thread->stack.id != QP_OWN_STACK)
		qp_stack_init(&thread->stack, QP_UNNAMED_FIBER);
	go_to(thread, next);
	qp_thread_unlock(thread);
	return true;
}

/* Not inlined, since this may be another thread than the one that parked the fiber. */
__attribute__((noinline)) static void resume(struct parked *parked, uintptr_t sp)
{
	struct qp_thread *thread = qp_thread_lock(sp);
	bool is_fiber = parked->stack.id != QP_OWN_STACK;
	if (is_fiber && (!thread || thread->idle_count != parked->idle_count))
		qp_stack_deinit(&parked->stack);
	if (!thread)
		return;
	if (is_fiber)
		end_fiber(thread, &parked->stack);
	else
		return_to_own_stack(thread);
	qp_thread_unlock(thread);
}

QP_EXPORT int swapcontext(ucontext_t *restrict from, const ucontext_t *restrict to)
{
	struct parked parked;
	bool is_parked = qp_process_is_active() && park(&parked, to, QP_CALLER_SP());
	int result = QP_REAL(swapcontext, QP_WRAPPED_SWAPCONTEXT)(from, to);
	if (is_parked)
		resume(&parked, QP_CALLER_SP());
	return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
