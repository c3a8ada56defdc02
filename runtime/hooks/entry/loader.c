/*
 * The loader's functions act for the binary that their return address lies in. A recorded function
 * makes its tail call as a plain one, which can change that binary. These wrappers then take the
 * frame of that call away again. They leave no frame of their own.
 */
#include "runtime/hooks/calls/calls.h"
#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/namespaces.h"
#include "runtime/hooks/entry/site_hooks.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/names/image.h"
#include "tracepoints/sites/lists.h"

#define HIDDEN __attribute__((visibility("hidden")))

/* Both compilers' plain calls have a frame pointer. It goes on to the trapped call's token. */
HIDDEN qp_trampoline qp_undo_plain_call;

#if defined(__x86_64__)

/* Where there is no shadow stack, `rdssp` does nothing. */
QP_ASM_FUNCTION(qp_undo_plain_call, ".cfi_def_cfa %rbp, 16\n.cfi_offset %rbp, -16\n"
				    "endbr64\n"
				    "xor %r11d, %r11d\n rdsspq %r11\n test %r11, %r11\n jz 1f\n"
				    "mov $1, %r11d\n incsspq %r11\n"
				    "1: leave\n.cfi_def_cfa %rsp, 8\n.cfi_restore %rbp\n"
				    "jmp qp_end_at_jump\n");

static bool ends_plain_form(const uint8_t *code)
{
	return code[0] == (QP_PLAIN_FORM_END_X86_64 & 0xff) &&
	       code[1] == QP_PLAIN_FORM_END_X86_64 >> 8;
}

#elif defined(__aarch64__)

QP_ASM_FUNCTION(qp_undo_plain_call,
		".cfi_def_cfa x29, 16\n.cfi_offset x29, -16\n.cfi_offset x30, -8\n"
		"hint 34\n"
		"mov sp, x29\n"
		"ldp x29, x30, [sp], 16\n.cfi_def_cfa sp, 0\n.cfi_restore x29\n.cfi_restore x30\n"
		"b qp_end_at_jump\n");

static bool ends_plain_form(const uint8_t *code)
{
	return *(const uint32_t *)code == QP_PLAIN_FORM_END_AARCH64;
}

#endif

/* The call's true end will not be seen, so it is incomplete. */
__attribute__((used)) static void *end_call(struct qp_trapped_call *call, uintptr_t caller_sp)
{
	struct qp_thread *thread = qp_thread_lock_if_known(caller_sp);
	if (thread) {
		qp_calls_unwind_to(thread, qp_stack_frame_at(&thread->stack, caller_sp));
		qp_thread_unlock(thread);
	}
	return (void *)call->token;
}

QP_TRAMPOLINE(qp_end_at_jump, end_call);

struct frame_record {
	const struct frame_record *outer;
	uintptr_t return_address;
};

static bool is_plain_tail_call(uintptr_t return_address)
{
	return return_address == (uintptr_t)qp_tail_call_return ||
	       (qp_self != &qp_no_thread && ends_plain_form((const uint8_t *)return_address));
}

/* A plain call from the true caller's own binary can stay. */
__attribute__((noinline)) static bool hides_caller(struct frame_record call)
{
	const struct frame_record *record = &call;
	while (is_plain_tail_call(record->return_address))
		record = record->outer;
	if (record == &call)
		return false;
	const struct link_map *binary = qp_link_map_at(call.return_address);
	return !binary || binary != qp_link_map_at(record->return_address);
}

/*
 * The wrapper has a second name, since the program may define the first one itself. Before start-up
 * it must not look for the thread's state.
 */
#define WRAP(name, real)                                                                           \
	HIDDEN qp_trampoline qp_##name;                                                            \
	__attribute__((used)) static void *before_##name(struct qp_trapped_call *call,             \
							 uintptr_t sp)                             \
	{                                                                                          \
		(void)sp;                                                                          \
		const struct frame_record *own = __builtin_frame_address(0);                       \
		if (!qp_site_start_process ||                                                      \
		    !hides_caller((struct frame_record){ own->outer, call->return_address }))      \
			return real;                                                               \
		call->token = (uintptr_t)qp_##name;                                                \
		return qp_undo_plain_call;                                                         \
	}                                                                                          \
	QP_TRAMPOLINE(name, before_##name);                                                        \
	QP_TRAMPOLINE(qp_##name, before_##name)

WRAP(dlopen, qp_wrapped(QP_WRAPPED_DLOPEN));
WRAP(dlmopen, qp_namespaces_choose_dlmopen(call->return_address, (const char *)call->arguments[1]));
WRAP(dlsym, qp_wrapped(QP_WRAPPED_DLSYM));
WRAP(dlvsym, qp_wrapped(QP_WRAPPED_DLVSYM));
