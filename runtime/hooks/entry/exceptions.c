/*
 * Wrappers that see exceptions. Every language's runtime, shared or static, has the unwinder set
 * the address at which a frame goes on. That tells of each landing, with no change to the
 * unwinding.
 */
#include <unwind.h>

#include "runtime/hooks/calls/fibers.h"
#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/calls/unwinding.h"
#include "runtime/hooks/entry/stand_in.h"
#include "runtime/hooks/system/dynamic.h"

#define CALLER() ((uintptr_t)__builtin_return_address(0))
#define FIND(library, function) ((__typeof__(&(function)))qp_dynamic_find(library, #function))

static struct qp_thread *lock_at(uintptr_t sp)
{
	struct qp_thread *thread = qp_thread_lock_if_known(sp);
	if (thread)
		qp_fibers_follow(thread, &(struct qp_action){ QP_ACTION_MARK, .sp = sp });
	return thread;
}

/* Whether the C++ runtime at that address begins its handlers through the wrapper below. */
static bool shows_catches(uintptr_t runtime)
{
	const struct link_map *binary = qp_stand_in_binary_at(runtime);
	return binary && !qp_stand_in_is_bypassed(QP_STAND_IN_BEGIN_CATCH) &&
	       qp_dynamic_find(binary, "__cxa_begin_catch");
}

static void land(const struct link_map *unwinder, struct _Unwind_Context *context,
		 uintptr_t runtime)
{
	__typeof__(&_Unwind_GetCFA) get_sp = FIND(unwinder, _Unwind_GetCFA);
	__typeof__(&_Unwind_GetGR) get_register = FIND(unwinder, _Unwind_GetGR);
	if (!get_sp || !get_register)
		return;
	uintptr_t sp = get_sp(context);
	const void *exception = (void *)get_register(context, __builtin_eh_return_data_regno(0));
	bool has_handler = get_register(context, __builtin_eh_return_data_regno(1));
	struct qp_thread *thread = lock_at(sp);
	if (!thread)
		return;
	qp_unwinding_land(thread, sp);
	if (has_handler)
		qp_unwinding_expect_catch(thread, sp, exception, shows_catches(runtime));
	qp_thread_unlock(thread);
}

QP_STAND_IN(qp_set_ip, _Unwind_SetIP);
QP_STAND_IN_VERSION(qp_set_ip, _Unwind_SetIP, "GCC_3.0");
QP_EXPORT void qp_set_ip(struct _Unwind_Context *context, _Unwind_Ptr address)
{
	const struct link_map *unwinder = qp_stand_in_library(QP_STAND_IN_SET_IP, CALLER());
	if (qp_self != &qp_no_thread && qp_process_gate())
		land(unwinder, context, CALLER());
	FIND(unwinder, _Unwind_SetIP)(context, address);
}

QP_STAND_IN(qp_begin_catch, __cxa_begin_catch);
QP_STAND_IN_VERSION(qp_begin_catch, __cxa_begin_catch, "CXXABI_1.3");
QP_EXPORT void *qp_begin_catch(void *exception)
{
	void *(*real)(void *) = qp_stand_in_real(QP_STAND_IN_BEGIN_CATCH, CALLER());
	struct qp_thread *thread = lock_at(QP_CALLER_SP());
	if (thread) {
		qp_unwinding_catch(thread, QP_CALLER_SP());
		qp_thread_unlock(thread);
	}
	return real(exception);
}

/* The ABI says all that this function does, so the real one is not needed. */
QP_STAND_IN_VERSION(qp_delete_exception, _Unwind_DeleteException, "GCC_3.0");
QP_STAND_IN(qp_delete_exception, _Unwind_DeleteException);
QP_EXPORT void qp_delete_exception(struct _Unwind_Exception *exception)
{
	struct qp_thread *thread = qp_self->stack.exception ? lock_at(QP_CALLER_SP()) : NULL;
	if (thread) {
		qp_unwinding_poll(thread, exception);
		qp_thread_unlock(thread);
	}
	if (exception->exception_cleanup)
		exception->exception_cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, exception);
}
