/*
 * What patched sites call: the quick path. This file is compiled without vector registers, and its
 * quick functions call nothing outside it (sites/trampolines.h). All else goes on to site_events.c.
 */
#include "runtime/hooks/entry/site_hooks.h"

#include <errno.h>

#include "runtime/hooks/entry/quick_path.h"
#include "runtime/hooks/names/caller_frames.h"
#include "runtime/hooks/sites/tail_sleds.h"
#include "runtime/hooks/thread/known.h"

/* An idle process looks this often whether anybody will patch its sites out. */
#define IDLE_HOOKS_A_LOOK 256
/* A chain of tail calls may have no end. */
#define MAX_HELD_TAILS 64
/* Held tail calls may take this share of the stack that is left, and more of a small one. */
#define STACK_SHARE 32
#define SMALL_STACK_SHARE 8
#define SMALL_STACK (64 << 10)
/* For a fiber's or a signal handler's stack whose size is not known. */
#define ASSUMED_STACK (32 << 10)
#define LEAST_PAGE_SIZE 4096
/* This takes as long as several recorded calls. */
#define MAX_COPY_SIZE (16 << 10)
/* A signal handler that has interrupted a hook has no frames yet, so bytes of stack bound it. */
#define MAX_HANDLER_DEPTH 16384

static __thread uint32_t idle_hooks __attribute__((tls_model("initial-exec")));

/* A hidden function gets no frame, since its sites may be patched out before it returns. */
__attribute__((always_inline)) static inline bool enter_quickly(struct qp_thread *thread,
								uintptr_t function, uintptr_t sp)
{
	const struct qp_known *known = qp_known_probe(thread, function);
	struct qp_frame *top = thread->stack.top;
	uint32_t quick = known->quick;
	uint32_t flags = known->is_kept ? QP_FRAME_SITE : thread->site_flags;
	if (QP_UNLIKELY(quick == QP_QUICK_HIDE)) {
		qp_quick_count_excluded(thread);
		return true;
	}
	/* Another turn of a loop is no call. The general way charges it to the budget. */
	if (QP_UNLIKELY(top->sp <= sp))
		return known->entry_repeats && top->function == function && top->sp == sp &&
		       !(top->flags & QP_FRAME_BUDGETED);
	if (QP_UNLIKELY(top >= thread->quick_top_limit)) {
		if (!qp_quick_is_excluded_there(thread, known) || flags & QP_FRAME_BUDGETED)
			return false;
		flags |= QP_FRAME_HIDDEN;
		thread->stack.hidden++;
		qp_quick_count_excluded(thread);
	} else {
		uint64_t ticks;
		uint8_t *at;
		if (QP_UNLIKELY(quick == QP_QUICK_NOTHING || !qp_quick_stamp(thread, &at, &ticks)))
			return false;
		qp_quick_commit(thread, qp_packed_put_enter(at, quick, ticks));
	}
	top[1].function = function;
	top[1].sp = sp;
	top[1].flags = flags;
	top[1].begin_ticks = thread->last;
	QP_SIGNAL_FENCE();
	thread->stack.top = top + 1;
	return true;
}

__attribute__((always_inline)) static inline bool exit_quickly(struct qp_thread *thread,
							       uintptr_t function, uintptr_t sp)
{
	struct qp_frame *top = thread->stack.top;
	if (QP_UNLIKELY(top->function != function || top->sp != sp))
		return qp_known_probe(thread, function)->quick == QP_QUICK_HIDE;
	uint32_t flags = top->flags & ~QP_FRAME_HAS_TAILS;
	if (QP_UNLIKELY(flags == (QP_FRAME_SITE | QP_FRAME_HIDDEN))) {
		thread->stack.hidden--;
		thread->stack.top = top - 1;
		return true;
	}
	if (flags != QP_FRAME_SITE &&
	    (flags != (QP_FRAME_SITE | QP_FRAME_BUDGETED) || thread->tally.calls_to_review <= 0))
		return false;
	uint64_t ticks;
	uint8_t *at;
	if (QP_UNLIKELY(!qp_quick_stamp(thread, &at, &ticks)))
		return false;
	thread->stack.top = top - 1;
	qp_quick_commit(thread, qp_packed_put_exit(at, ticks));
	if (flags != QP_FRAME_SITE)
		qp_tally_add(&thread->tally, function, thread->last - top->begin_ticks);
	return true;
}

/*
 * What a signal handler leaves waiting meanwhile is written at the next event. site_shortcuts.c
 * repeats the usual way through this.
 */
__attribute__((always_inline)) static inline bool hook(bool is_entry, uintptr_t function,
						       uintptr_t cfa)
{
	const uint32_t *shared_gate = qp_gate_page.gate;
	if (QP_UNLIKELY(!shared_gate))
		return false;
	uint32_t gate = __atomic_load_n(shared_gate, __ATOMIC_RELAXED);
	if (QP_UNLIKELY(!gate))
		return ++idle_hooks % IDLE_HOOKS_A_LOOK;
	struct qp_thread *thread = qp_self;
	uintptr_t sp = qp_site_sp(cfa);
	if (!qp_quick_begin(thread, thread->quick_gate == gate, sp))
		return false;
	bool is_done =
		!QP_UNLIKELY(thread->waiting_count || !qp_stack_reaches(&thread->stack, sp)) &&
		(is_entry ? enter_quickly(thread, function, sp)
			  : exit_quickly(thread, function, sp));
	qp_quick_end(thread);
	return is_done;
}

QP_SITE_QUICK bool qp_site_enter_quickly(uintptr_t function, uintptr_t cfa)
{
	return hook(true, function, cfa);
}

QP_SITE_QUICK bool qp_site_exit_quickly(uintptr_t function, uintptr_t cfa)
{
	return hook(false, function, cfa);
}

/* In units of QP_TAIL_FRAME_SIZE. */
__attribute__((always_inline)) static inline size_t room_for_tails(const struct qp_stack *stack,
								   uintptr_t sp)
{
	bool is_known = qp_range_has(stack->memory, sp) &&
			(stack->is_memory_known || stack->id == QP_OWN_STACK);
	size_t left = is_known ? sp - stack->memory.begin : ASSUMED_STACK;
	size_t small_share = QP_MIN(left, SMALL_STACK) / SMALL_STACK_SHARE;
	size_t units = QP_MAX(left / STACK_SHARE, small_share) / QP_TAIL_FRAME_SIZE;
	return QP_MIN(units, UINT16_MAX);
}

/* The frames that this passes keep the sum, so that a deep stack is not read again. */
__attribute__((always_inline)) static inline struct qp_held_tails
tails_below(const struct qp_stack *stack, struct qp_frame *frame)
{
	struct qp_frame *below = frame - 1;
	while (below > stack->frames && !(below->flags & QP_FRAME_HAS_TAILS))
		below--;
	struct qp_held_tails tails = below->tails;
	while (++below < frame) {
		if (below->flags & QP_FRAME_BLOCK)
			continue;
		tails.chain = 0;
		if (below->flags & QP_FRAME_SITE) {
			below->tails = tails;
			below->flags |= QP_FRAME_HAS_TAILS;
		}
	}
	return tails;
}

__attribute__((always_inline)) static inline bool
hold_frame(const struct qp_stack *stack, struct qp_frame *frame, size_t units, size_t room)
{
	struct qp_held_tails tails = tails_below(stack, frame);
	if (tails.chain >= MAX_HELD_TAILS || tails.size + units > room)
		return false;
	frame->tails = (struct qp_held_tails){ tails.chain + 1, (uint16_t)(tails.size + units) };
	frame->flags |= QP_FRAME_HAS_TAILS;
	return true;
}

/*
 * Whether the function is to make its tail call as a plain one, so that its end is seen. Just after
 * a switch of stacks its frame is not at hand, but the next event finds it.
 */
__attribute__((always_inline)) static inline bool hold_tail(uintptr_t function, uintptr_t sp,
							    size_t units)
{
	const uint32_t *gate = qp_gate_page.gate;
	struct qp_thread *thread = qp_self;
	size_t room = room_for_tails(&thread->stack, sp);
	if (units > room)
		return false;
	if (!qp_quick_begin(thread, gate && QP_LOAD(*gate) && thread != &qp_no_thread, sp))
		return thread->busy - sp < MAX_HANDLER_DEPTH;
	/* Blocks may still be open above its frame: the tail call may be the end of one. */
	struct qp_frame *frame = thread->stack.top;
	while (frame->sp < sp)
		frame--;
	bool holds = frame->function == function && frame->sp == sp
			     ? hold_frame(&thread->stack, frame, units, room)
			     : thread->is_recording && !qp_stack_reaches(&thread->stack, sp);
	qp_quick_end(thread);
	return holds;
}

QP_SITE_QUICK uint8_t qp_site_jump_or_call_quickly(uintptr_t function, uintptr_t cfa)
{
	return hold_tail(function, qp_site_sp(cfa), 1) ? QP_SITE_CALLS : hook(false, function, cfa);
}

QP_SITE_TRAMPOLINE(qp_site_entry_trampoline, qp_site_enter_quickly, qp_site_enter);
QP_RETURN_TRAMPOLINE(qp_site_return_trampoline, qp_site_exit_quickly, qp_site_exit);
QP_SITE_TRAMPOLINE(qp_site_exit_trampoline, qp_site_exit_quickly, qp_site_exit);
QP_SITE_TRAMPOLINE(qp_site_jump_or_call_trampoline, qp_site_jump_or_call_quickly, qp_site_exit);

/* Nothing tells the size of the arguments, so all of the caller's frame is to be copied. */
__attribute__((always_inline)) static inline bool find_copy_size(const struct qp_tail_frame *frame,
								 size_t *size)
{
	const struct qp_stack *stack = &qp_self->stack;
	uintptr_t cfa = qp_tail_frame_cfa(frame);
	if (frame->return_address == (uintptr_t)qp_tail_call_return)
		*size = (size_t)qp_tail_frame_outer(frame)->size;
	else if (!qp_caller_frames_find(frame->return_address, cfa, frame->frame_pointer, size))
		return false;
	/* A fiber's first function has no caller, but the stack's end is near. */
	if (*size == SIZE_MAX && stack->is_memory_known &&
	    qp_range_has(stack->memory, qp_site_sp(cfa)))
		*size = stack->memory.end - cfa;
	return true;
}

/* The program may have made guard pages of these. */
__attribute__((always_inline)) static inline struct qp_range
whole_pages_of_copy(const struct qp_tail_frame *frame, size_t size)
{
	uintptr_t cfa = qp_tail_frame_cfa(frame), mask = -(uintptr_t)LEAST_PAGE_SIZE;
	uintptr_t end = size > MAX_COPY_SIZE ? 0 : cfa + size;
	return (struct qp_range){ (cfa + LEAST_PAGE_SIZE - 1) & mask, end & mask };
}

__attribute__((always_inline)) static inline bool hold_with_copy(struct qp_tail_frame *frame,
								 size_t size)
{
	size_t units = 1 + (size + QP_TAIL_FRAME_SIZE - 1) / QP_TAIL_FRAME_SIZE;
	if (size > MAX_COPY_SIZE ||
	    !hold_tail(frame->function, qp_site_sp(qp_tail_frame_cfa(frame)), units))
		return false;
	frame->size = (intptr_t)(size & -sizeof(size));
	return true;
}

QP_SITE_QUICK bool qp_site_tail_quickly(struct qp_tail_frame *frame)
{
	const uint32_t *gate = qp_gate_page.gate;
	if (frame->size == 0 && gate && QP_LOAD(*gate)) {
		size_t size;
		if (!find_copy_size(frame, &size))
			return false;
		struct qp_range pages = whole_pages_of_copy(frame, size);
		if (pages.begin < pages.end)
			return false;
		if (hold_with_copy(frame, size))
			return true;
	}
	frame->size = -1;
	return hook(false, frame->function, qp_tail_frame_cfa(frame));
}

/* Sandboxes allow this call, which reads its set of signals before it refuses the request. */
static bool are_readable(struct qp_range pages)
{
	for (uintptr_t page = pages.begin; page < pages.end; page += LEAST_PAGE_SIZE)
		if (qp_syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) != -EINVAL)
			return false;
	return true;
}

static bool hold_slowly(struct qp_tail_frame *frame)
{
	size_t size;
	if (!find_copy_size(frame, &size))
		qp_caller_frames_learn(frame->return_address);
	return find_copy_size(frame, &size) && are_readable(whole_pages_of_copy(frame, size)) &&
	       hold_with_copy(frame, size);
}

void qp_site_tail(struct qp_tail_frame *frame)
{
	if (frame->size == 0 && hold_slowly(frame))
		return;
	frame->size = -1;
	qp_site_exit(frame->function, qp_tail_frame_cfa(frame));
}

QP_TAIL_TRAMPOLINE(qp_tail_call, qp_site_tail_quickly, qp_site_tail);
