#include "runtime/hooks/entry/contexts.h"

#include "runtime/hooks/calls/calls.h"
#include "runtime/hooks/calls/fibers.h"
#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/rebind.h"
#include "runtime/hooks/entry/stand_in.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/system/cpu.h"
#include "runtime/hooks/system/libc.h"
#include "runtime/hooks/system/trampoline.h"

#define CALLED_BY_TRAMPOLINE __attribute__((used)) static

/* A thread that has made no call yet may be about to run fibers that do. */
static struct qp_thread *lock(uintptr_t sp)
{
	if (!qp_process_is_active())
		return NULL;
	return QP_LOAD(qp_process.control->has_calls) ? qp_thread_lock(sp)
						      : qp_thread_lock_if_known(sp);
}

static void create(struct qp_range memory, uintptr_t sp)
{
	struct qp_thread *thread = lock(sp);
	if (!thread)
		return;
	qp_fibers_create(thread, memory);
	qp_thread_unlock(thread);
}

/* A context may have been saved further out than where its stack was left. */
static void end_skipped_calls(struct qp_thread *thread, uintptr_t sp)
{
	if (sp > thread->stack.parked_sp)
		qp_calls_unwind_to(thread, qp_stack_frame_at(&thread->stack, sp));
}

/* Returns the id of the stack that is left. */
static uint64_t jump(const struct qp_jump *jump, bool may_come_back)
{
	struct qp_thread *thread = lock(jump->from_sp);
	if (!thread) {
		if (may_come_back)
			qp_thread_await_hook();
		return QP_NO_FIBER;
	}
	uint64_t id = qp_fibers_jump(thread, jump);
	end_skipped_calls(thread, jump->to_sp);
	qp_thread_unlock(thread);
	return id;
}

static struct qp_range memory_of(const ucontext_t *context)
{
	uintptr_t begin = (uintptr_t)context->uc_stack.ss_sp;
	return (struct qp_range){ begin, begin + context->uc_stack.ss_size };
}

static uint64_t jump_to_context(const ucontext_t *context, uintptr_t sp, bool may_come_back)
{
	return jump(&(struct qp_jump){ sp, qp_cpu_context_sp(context), memory_of(context) },
		    may_come_back);
}

CALLED_BY_TRAMPOLINE void *before_makecontext(struct qp_trapped_call *call, uintptr_t sp)
{
	create(memory_of((const ucontext_t *)call->arguments[0]), sp);
	return qp_wrapped(QP_WRAPPED_MAKECONTEXT);
}

CALLED_BY_TRAMPOLINE void *before_setcontext(struct qp_trapped_call *call, uintptr_t sp)
{
	jump_to_context((const ucontext_t *)call->arguments[0], sp, false);
	return qp_wrapped(QP_WRAPPED_SETCONTEXT);
}

CALLED_BY_TRAMPOLINE int after_swapcontext(uint64_t id)
{
	uintptr_t sp = QP_CALLER_SP();
	bool is_foreseen = qp_self->stack.id == id && qp_self->stack.parked_sp == sp;
	struct qp_thread *thread = is_foreseen ? NULL : lock(sp);
	if (thread) {
		qp_fibers_arrive(thread, sp, id);
		end_skipped_calls(thread, sp);
		qp_thread_unlock(thread);
	}
	return 0;
}

CALLED_BY_TRAMPOLINE void *libc_swapcontext;
__attribute__((visibility("hidden"))) void qp_swap_and_report(void);
QP_SWAP_TRAMPOLINE(qp_swap_and_report, libc_swapcontext, after_swapcontext);

CALLED_BY_TRAMPOLINE void *before_swapcontext(struct qp_trapped_call *call, uintptr_t sp)
{
	void *real = qp_wrapped(QP_WRAPPED_SWAPCONTEXT);
	if (call->arguments[0] == call->arguments[1])
		return real;
	call->token = jump_to_context((const ucontext_t *)call->arguments[1], sp, true);
	/* Another wrapper, such as a sanitizer's, would not pass the registers on. */
	if (real != qp_libc()->swapcontext)
		return real;
	if (!QP_LOAD(libc_swapcontext))
		QP_STORE(libc_swapcontext, real);
	return qp_swap_and_report;
}

QP_TRAMPOLINE(makecontext, before_makecontext);
QP_TRAMPOLINE(setcontext, before_setcontext);
QP_TRAMPOLINE(swapcontext, before_swapcontext);

/* Its arguments are the end of the stack and its size. */
CALLED_BY_TRAMPOLINE void *before_make_fcontext(struct qp_trapped_call *call, uintptr_t sp)
{
	uintptr_t end = call->arguments[0];
	create((struct qp_range){ end - call->arguments[1], end }, sp);
	return qp_stand_in_real(QP_STAND_IN_MAKE_FCONTEXT, call->return_address);
}

/* A context of Boost's is the stack pointer at which its registers are saved. */
CALLED_BY_TRAMPOLINE void *before_jump_fcontext(struct qp_trapped_call *call, uintptr_t sp)
{
	jump(&(struct qp_jump){ sp, .to_sp = call->arguments[0] }, true);
	return qp_stand_in_real(QP_STAND_IN_JUMP_FCONTEXT, call->return_address);
}

CALLED_BY_TRAMPOLINE void *before_ontop_fcontext(struct qp_trapped_call *call, uintptr_t sp)
{
	jump(&(struct qp_jump){ sp, .to_sp = call->arguments[0] }, true);
	return qp_stand_in_real(QP_STAND_IN_ONTOP_FCONTEXT, call->return_address);
}

#define WRAP_BOOST(name)                                                                           \
	void qp_##name(void);                                                                      \
	QP_TRAMPOLINE(qp_##name, before_##name);                                                   \
	QP_STAND_IN(qp_##name, name)

WRAP_BOOST(make_fcontext);
WRAP_BOOST(jump_fcontext);
WRAP_BOOST(ontop_fcontext);

/* A link line often has -lboost_context before -lqprof. */
void qp_contexts_init(void)
{
	if (!qp_stand_in_is_bypassed(QP_STAND_IN_JUMP_FCONTEXT))
		return;
	qp_rebind_everywhere("make_fcontext", qp_make_fcontext);
	qp_rebind_everywhere("jump_fcontext", qp_jump_fcontext);
	qp_rebind_everywhere("ontop_fcontext", qp_ontop_fcontext);
}
