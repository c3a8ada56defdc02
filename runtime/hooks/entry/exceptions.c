/*
 * C++ exceptions. g++ calls the exit hook of each function that an exception leaves, and clang++
 * calls none; either way those calls end as incomplete, where the exception left them.
 *
 * The two wrappers have libstdc++'s symbol version, but not as the default. So the loader picks
 * them for programs that use the shared libstdc++, and the linker never picks them at all.
 */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unwind.h>

#include "runtime/hooks/calls/calls.h"
#include "runtime/hooks/calls/lock.h"

#define ENCODING_OMITTED 0xff

/* The bases that _Unwind_Find_FDE() fills in. */
struct bases {
	void *text, *data, *function;
};

static struct {
	_Unwind_Personality_Fn personality;
	void *(*begin_catch)(void *exception);
	_Unwind_Word (*get_cfa)(struct _Unwind_Context *context);
	const uint8_t *(*find_fde)(uintptr_t address, struct bases *bases);
} real;

/* A plugin may have brought libstdc++ along, where RTLD_NEXT does not look. */
static void find_real(void)
{
	if (QP_LOAD(real.personality))
		return;
	int saved_errno = errno;
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
	library = library ? library : RTLD_NEXT;
	real.begin_catch = dlsym(library, "__cxa_begin_catch");
	real.get_cfa = dlsym(library, "_Unwind_GetCFA");
	real.find_fde = dlsym(library, "_Unwind_Find_FDE");
	QP_STORE(real.personality, dlsym(library, "__gxx_personality_v0"));
	errno = saved_errno;
}

/*
 * The table of a function's landing pads, or NULL. Compilers give the frame description 4-byte
 * relative addresses, and the table's address as its only extra.
 */
static const uint8_t *find_landing_pads(uintptr_t function)
{
	struct bases bases;
	const uint8_t *description = real.find_fde ? real.find_fde(function, &bases) : NULL;
	const uint8_t *extras = description ? description + 4 * sizeof(int32_t) : NULL;
	int32_t distance = 0;
	if (extras && *extras == sizeof(distance))
		memcpy(&distance, extras + 1, sizeof(distance));
	if (!distance)
		return NULL;
	/* An address in a program that is not position-independent is absolute. */
	bool is_absolute = (uintptr_t)description <= INT32_MAX && distance > 0 &&
			   (uintptr_t)distance > (uintptr_t)description;
	return is_absolute ? (const uint8_t *)(uintptr_t)distance : extras + 1 + distance;
}

static bool may_clean_up(const struct qp_frame *frame)
{
	return frame->flags & QP_FRAME_BLOCK || find_landing_pads(frame->function);
}

static bool may_catch(const struct qp_frame *frame)
{
	if (frame->flags & QP_FRAME_BLOCK)
		return true;
	const uint8_t *pads = find_landing_pads(frame->function);
	return pads && (pads[0] != ENCODING_OMITTED || pads[1] != ENCODING_OMITTED);
}

/*
 * Inlined calls share their caller's stack pointer. But each instrumented function also has a copy
 * of its own, whose tables tell whether the code at hand can be part of it.
 */
static struct qp_frame *unwind_inlined(struct qp_thread *thread, uintptr_t sp,
				       bool (*may_be_here)(const struct qp_frame *frame))
{
	struct qp_frame *frame = qp_calls_frame_at(&thread->stack, sp);
	while (frame->sp == sp && frame[-1].sp == sp && !may_be_here(frame))
		frame--;
	qp_calls_unwind_to(thread, frame);
	return frame;
}

static void land(uintptr_t sp)
{
	struct qp_thread *thread = qp_thread_lock_if_known(sp);
	if (!thread)
		return;
	for (struct qp_frame *frame = unwind_inlined(thread, sp, may_clean_up); frame->sp == sp;
	     frame--)
		frame->flags |= QP_FRAME_THROWN_FROM;
	qp_thread_unlock(thread);
}

static void catch_at(uintptr_t sp)
{
	struct qp_thread *thread = qp_thread_lock_if_known(sp);
	if (!thread)
		return;
	for (struct qp_frame *frame = unwind_inlined(thread, sp, may_catch);
	     frame->flags & QP_FRAME_THROWN_FROM; frame--)
		frame->flags &= ~QP_FRAME_THROWN_FROM;
	qp_thread_unlock(thread);
}

__asm__(".symver qp_personality, __gxx_personality_v0@CXXABI_1.3");
QP_EXPORT _Unwind_Reason_Code qp_personality(int version, _Unwind_Action actions,
					     _Unwind_Exception_Class class,
					     struct _Unwind_Exception *exception,
					     struct _Unwind_Context *context)
{
	find_real();
	_Unwind_Reason_Code reason = real.personality(version, actions, class, exception, context);
	if (reason == _URC_INSTALL_CONTEXT && real.get_cfa)
		land(real.get_cfa(context));
	return reason;
}

__asm__(".symver qp_begin_catch, __cxa_begin_catch@CXXABI_1.3");
QP_EXPORT void *qp_begin_catch(void *exception)
{
	find_real();
	catch_at(QP_CALLER_SP());
	return real.begin_catch(exception);
}
