/*
 * The loader's functions act for the binary that their return address lies in. Where a recorded
 * tail call has put this library's address there, these wrappers take it back. They leave no frame.
 */
#include "runtime/hooks/entry/namespaces.h"
#include "runtime/hooks/entry/site_hooks.h"
#include "runtime/hooks/entry/wrappers.h"

/* The wrapper has a second name, since the program may define the first one itself. */
#define WRAP(name, real)                                                                           \
	__attribute__((visibility("hidden"))) void qp_##name(void);                                \
	__attribute__((used)) static void *before_##name(struct qp_trapped_call *call,             \
							 uintptr_t sp)                             \
	{                                                                                          \
		(void)sp;                                                                          \
		call->token = (uintptr_t)qp_##name;                                                \
		bool is_held = call->return_address == (uintptr_t)qp_tail_call_return;             \
		return is_held ? (void *)qp_tail_call_undo : (real);                               \
	}                                                                                          \
	QP_TRAMPOLINE(name, before_##name);                                                        \
	QP_TRAMPOLINE(qp_##name, before_##name)

WRAP(dlopen, qp_wrapped(QP_WRAPPED_DLOPEN));
WRAP(dlmopen, qp_namespaces_choose_dlmopen(call->return_address, (const char *)call->arguments[1]));
WRAP(dlsym, qp_wrapped(QP_WRAPPED_DLSYM));
WRAP(dlvsym, qp_wrapped(QP_WRAPPED_DLVSYM));
