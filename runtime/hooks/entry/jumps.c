/* longjmp() and its kin, and signal stacks: the stack pointer moves with no call or return. */
#include <setjmp.h>
#include <signal.h>

#include "runtime/hooks/calls/calls.h"
#include "runtime/hooks/calls/fibers.h"
#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/system/cpu.h"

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

/*
 * A function that calls setjmp() is never inlined, so of the frames that share its stack pointer
 * it is the outermost. The others were inlined into it, and entered since.
 */
static void end_skipped_calls(struct qp_thread *thread, uintptr_t sp)
{
	const struct qp_frame *frame = qp_stack_frame_at(&thread->stack, sp);
	for (const struct qp_frame *inner = frame; inner->sp == sp; inner--)
		if (!(inner->flags & QP_FRAME_BLOCK) && inner[-1].sp == sp)
			frame = inner - 1;
	qp_calls_unwind_to(thread, frame);
}

static void before_longjmp(const struct __jmp_buf_tag *buffer, uintptr_t caller_sp)
{
	if (!qp_process_is_active())
		return;
	uintptr_t sp = unrotated_sp(buffer) ^ find_key();
	struct qp_thread *thread = qp_thread_lock_if_known(sp);
	if (!thread)
		return;
	qp_fibers_jump(thread, &(struct qp_jump){ caller_sp, .to_sp = sp });
	end_skipped_calls(thread, sp);
	qp_thread_unlock(thread);
}

#define DEFINE_LONGJMP(name, which)                                                                \
	QP_EXPORT __attribute__((noreturn)) void name(jmp_buf buffer, int value)                   \
	{                                                                                          \
		before_longjmp(buffer, QP_CALLER_SP());                                            \
		QP_REAL(longjmp, which)(buffer, value);                                            \
		__builtin_unreachable();                                                           \
	}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
DEFINE_LONGJMP(longjmp, QP_WRAPPED_LONGJMP)
DEFINE_LONGJMP(_longjmp, QP_WRAPPED_BARE_LONGJMP)
DEFINE_LONGJMP(siglongjmp, QP_WRAPPED_SIGLONGJMP)
DEFINE_LONGJMP(__longjmp_chk, QP_WRAPPED_LONGJMP_CHK)

/* The kernel cannot be asked under a seccomp filter, nor in a handler with SS_AUTODISARM. */
QP_EXPORT int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
	int result = QP_REAL(sigaltstack, QP_WRAPPED_SIGALTSTACK)(stack, old);
	if (result == 0 && stack)
		qp_signal_stack_remember(stack);
	return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
