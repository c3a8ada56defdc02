/*
 * The compiler's hooks. The usual call ends in the quick path, with no call of a function. What is
 * nearly as usual gets a second try, and all else takes the general way of qp_thread_act().
 */
#include "runtime/hooks/entry/hooks.h"

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/quick_path.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/thread/known.h"
#include "runtime/hooks/writers/encoder.h"
#include "runtime/hooks/writers/event_writer.h"

__attribute__((always_inline)) static inline bool enter_quickly(struct qp_thread *thread,
								uintptr_t function, uintptr_t sp)
{
	const struct qp_known *known = qp_known_probe(thread, function);
	struct qp_frame *top = thread->stack.top;
	uint32_t quick = known->quick, flags = 0;
	if (QP_UNLIKELY(top->sp < sp))
		return false;
	if (QP_UNLIKELY(top >= thread->quick_top_limit))
		quick = qp_quick_is_excluded_there(thread, known) ? QP_QUICK_HIDE
								  : QP_QUICK_NOTHING;
	if (QP_UNLIKELY(quick <= QP_QUICK_HIDE)) {
		if (quick == QP_QUICK_NOTHING)
			return false;
		flags = QP_FRAME_HIDDEN;
		thread->stack.hidden++;
		qp_quick_count_excluded(thread);
	} else {
		uint64_t ticks;
		uint8_t *at;
		if (QP_UNLIKELY(!qp_quick_stamp(thread, &at, &ticks)))
			return false;
		qp_quick_commit(thread, qp_packed_put_enter(at, quick, ticks));
	}
	top[1].function = function;
	top[1].sp = sp;
	top[1].flags = flags;
	QP_SIGNAL_FENCE();
	thread->stack.top = top + 1;
	return true;
}

static inline bool exit_quickly(struct qp_thread *thread, uintptr_t function)
{
	struct qp_frame *top = thread->stack.top;
	if (QP_UNLIKELY(top->function != function))
		return false;
	if (QP_UNLIKELY(top->flags)) {
		if (top->flags != QP_FRAME_HIDDEN)
			return false;
		thread->stack.hidden--;
		thread->stack.top = top - 1;
		return true;
	}
	uint64_t ticks;
	uint8_t *at;
	if (QP_UNLIKELY(!qp_quick_stamp(thread, &at, &ticks)))
		return false;
	thread->stack.top = top - 1;
	qp_quick_commit(thread, qp_packed_put_exit(at, ticks));
	return true;
}

static bool emit_excluded(struct qp_thread *thread)
{
	if (!thread->excluded || thread->cursor >= thread->page_limit)
		return false;
	qp_encode_excluded(thread);
	qp_quick_commit(thread, thread->cursor);
	thread->quick_limit = thread->page_limit;
	return true;
}

static inline bool retry_entry(struct qp_thread *thread, uintptr_t function, uintptr_t sp)
{
	struct qp_stack *stack = &thread->stack;
	const struct qp_known *known = qp_known_probe(thread, function);
	if (!known->function || known->is_timed || stack->top->sp < sp ||
	    stack->top + 1 >= stack->frames + stack->capacity)
		return false;
	if (known->is_hidden || qp_quick_is_excluded_there(thread, known))
		return false;
	if (!thread->event_gate)
		return emit_excluded(thread) && enter_quickly(thread, function, sp);
	if (!known->is_emitted || !qp_event_writer_try_call(thread, function, false))
		return false;
	qp_stack_push(stack, (struct qp_frame){ function, .sp = sp });
	return true;
}

static inline bool retry_exit(struct qp_thread *thread, uintptr_t function)
{
	struct qp_stack *stack = &thread->stack;
	if (stack->top->flags)
		return false;
	if (!thread->event_gate)
		return emit_excluded(thread) && exit_quickly(thread, function);
	if (stack->top->function != function || !qp_event_writer_try_call(thread, function, true))
		return false;
	qp_stack_pop(stack);
	return true;
}

static inline bool is_gate_of(const struct qp_thread *thread, uint32_t gate)
{
	return gate && thread->quick_gate == gate;
}

/* For a per-event call, and one that follows excluded calls. */
static inline bool retry(struct qp_thread *thread, enum qp_action_kind kind, uintptr_t function,
			 uintptr_t sp)
{
	uint32_t gate = qp_process_gate();
	if (!qp_quick_begin(thread, is_gate_of(thread, gate), sp))
		return false;
	bool is_done = is_gate_of(thread, gate) && qp_stack_reaches(&thread->stack, sp) &&
		       (kind == QP_ACTION_ENTER ? retry_entry(thread, function, sp)
						: retry_exit(thread, function));
	qp_quick_end(thread);
	return is_done;
}

__attribute__((noinline)) static void act(enum qp_action_kind kind, uintptr_t function,
					  uintptr_t sp)
{
	struct qp_thread *thread = qp_self;
	if (!retry(thread, kind, function, sp)) {
		if (qp_process_is_active())
			qp_thread_act(&(struct qp_action){ kind, function, .sp = sp });
	} else if (QP_UNLIKELY(thread->waiting_count)) {
		qp_thread_catch_up();
	}
}

__attribute__((always_inline)) static inline void hook(enum qp_action_kind kind, uintptr_t function,
						       uintptr_t sp)
{
	const uint32_t *shared_gate = qp_gate_page.gate;
	if (!QP_UNLIKELY(!shared_gate)) {
		uint32_t gate = __atomic_load_n(shared_gate, __ATOMIC_RELAXED);
		if (__builtin_expect(!gate, 1))
			return;
		struct qp_thread *thread = qp_self;
		if (qp_quick_begin(thread, thread->quick_gate == gate, sp)) {
			bool is_done =
				!QP_UNLIKELY(!qp_stack_reaches(&thread->stack, sp)) &&
				(kind == QP_ACTION_ENTER ? enter_quickly(thread, function, sp)
							 : exit_quickly(thread, function));
			qp_quick_end(thread);
			if (!QP_UNLIKELY(!is_done)) {
				if (QP_UNLIKELY(thread->waiting_count))
					qp_thread_catch_up();
				return;
			}
		}
	}
	act(kind, function, sp);
}

__attribute__((noinline)) static void count_and_enter(void *function, void *call_site, uintptr_t sp)
{
	if (QP_UNLIKELY(qp_counting == QP_COUNTING_UNDECIDED))
		qp_counts_decide();
	qp_counts_enter(function, call_site);
	hook(QP_ACTION_ENTER, (uintptr_t)function, sp);
}

QP_EXPORT __attribute__((aligned(64))) void __cyg_profile_func_enter(void *function,
								     void *call_site)
{
	if (QP_UNLIKELY(qp_counting))
		count_and_enter(function, call_site, QP_CALLER_SP());
	else
		hook(QP_ACTION_ENTER, (uintptr_t)function, QP_CALLER_SP());
}

QP_EXPORT __attribute__((aligned(64))) void __cyg_profile_func_exit(void *function, void *call_site)
{
	(void)call_site;
	hook(QP_ACTION_EXIT, (uintptr_t)function, QP_CALLER_SP());
}

/* The program may have hooks of its own, so the exported names would not do. */
void qp_hook_enter(void *function, void *call_site)
	__attribute__((alias("__cyg_profile_func_enter")));
void qp_hook_exit(void *function, void *call_site)
	__attribute__((alias("__cyg_profile_func_exit")));
