#include "runtime/hooks/calls/lock.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/hooks/calls/calls.h"
#include "runtime/hooks/calls/fibers.h"
#include "runtime/hooks/calls/recording.h"
#include "runtime/hooks/calls/unwinding.h"
#include "runtime/hooks/process/file.h"
#include "runtime/hooks/system/libc.h"
#include "runtime/hooks/system/own_stack.h"
#include "runtime/hooks/thread/pool.h"
#include "runtime/hooks/writers/stream.h"
#include "runtime/hooks/writers/timing.h"

#define MAX_WAITING 65536
/*
 * The quick path runs to the end of a page. The general way then touches the next one, so that its
 * page fault is timed, and checks the age of the anchor.
 */
#define QUICK_RUN 4096
#define QUICK_MARGIN 16

/* Events can still come after the thread's destructor, from the destructors of other keys. */
static __thread bool has_ended __attribute__((tls_model("initial-exec")));
static pthread_key_t end_key;
static bool has_end_key;

static void signal_fence(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void set_end_key(struct qp_thread *thread)
{
	if (has_end_key)
		qp_libc()->pthread_setspecific(end_key, thread);
}

static struct qp_thread *create(void)
{
	uint64_t ticks = qp_clock_read(&qp_process.clock);
	int cpu = qp_current_cpu();
	uint64_t mask = qp_signals_block();
	struct qp_thread *thread = qp_self == &qp_no_thread ? qp_pool_take() : NULL;
	if (thread) {
		thread->idle_count = qp_process_idle_count();
		thread->event_ticks = ticks;
		thread->event_cpu = cpu;
		thread->is_new = true;
		qp_self = thread;
		set_end_key(thread);
	}
	qp_signals_restore(mask);
	return qp_self == &qp_no_thread ? NULL : qp_self;
}

static void destroy(struct qp_thread *thread)
{
	uint64_t mask = qp_signals_block();
	qp_recording_end_thread(thread);
	qp_self = &qp_no_thread;
	has_ended = true;
	set_end_key(NULL);
	qp_unmap(thread->waiting, MAX_WAITING * sizeof(*thread->waiting));
	qp_unmap(thread->waiting_texts, MAX_WAITING * sizeof(*thread->waiting_texts));
	errno = thread->saved_errno;
	qp_pool_give_back(thread);
	qp_signals_restore(mask);
}

/* Goes round again as often as libc allows, so as to come after the program's destructors. */
static void at_thread_end(void *value)
{
	struct qp_thread *thread = value;
	if (++thread->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 && !has_ended) {
		set_end_key(thread);
		return;
	}
	if (!qp_thread_lock(UINTPTR_MAX)) {
		thread->saved_errno = errno;
		qp_timing_begin(thread);
	}
	thread->busy = UINTPTR_MAX;
	destroy(thread);
}

void qp_threads_init(void)
{
	qp_own_stack_init();
	has_end_key = pthread_key_create(&end_key, at_thread_end) == 0;
}

void qp_thread_forget_parent(void)
{
	struct qp_thread *thread = qp_self;
	if (thread == &qp_no_thread)
		return;
	/* A signal handler forked, and the hook that it interrupted will go on writing. */
	if (thread->busy && thread->chunk)
		qp_syscall(SYS_mmap, thread->chunk, thread->chunk_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	qp_stack_mark_inherited(&thread->stack);
	thread->chunk = thread->copy = NULL;
	thread->is_recording = false;
	/* No recording has this session, so the thread takes its route anew. */
	thread->session = UINT32_MAX;
	thread->gate = thread->quick_gate = thread->event_gate = 0;
}

/* Whether code at `sp` is past the hook at work, so that this will never finish. */
static bool has_left_hook(const struct qp_thread *thread, uintptr_t sp)
{
	struct qp_range signal_stack = qp_signal_stack();
	bool hook_is_on_it = qp_range_has(signal_stack, thread->busy);
	if (hook_is_on_it != qp_range_has(signal_stack, sp))
		return hook_is_on_it;
	return sp >= thread->busy;
}

static void defer(struct qp_thread *thread, const struct qp_action *action)
{
	struct qp_action *waiting =
		qp_allocate_once((void **)&thread->waiting, MAX_WAITING * sizeof(*waiting));
	/* The handler's memory is gone by the time that its events are written. */
	bool has_text = action->kind == QP_ACTION_TAG_TEXT;
	if (has_text && !qp_allocate_once((void **)&thread->waiting_texts,
					  MAX_WAITING * sizeof(*thread->waiting_texts)))
		waiting = NULL;
	uint32_t index = waiting ? QP_ADD(thread->waiting_count, 1) - 1 : MAX_WAITING;
	if (index >= MAX_WAITING) {
		if (thread->is_recording)
			thread->writer->count_loss(1);
		return;
	}
	QP_ADD(qp_process.control->waiting_events, 1);
	qp_file_add_waiting_event();
	waiting[index] = *action;
	if (has_text)
		waiting[index].text = memcpy(thread->waiting_texts[index], action->text,
					     strlen(action->text) + 1);
	waiting[index].ticks = qp_clock_read(&qp_process.clock);
}

static void apply(struct qp_thread *thread, const struct qp_action *action)
{
	if (!thread->writer)
		return;
	qp_fibers_follow(thread, action);
	if (QP_UNLIKELY(thread->stack.exception))
		qp_unwinding_poll(thread, NULL);
	qp_calls_apply(thread, action);
}

static void replay(struct qp_thread *thread)
{
	uint64_t mask = qp_signals_block();
	for (uint32_t i = 0; i < QP_MIN(QP_LOAD(thread->waiting_count), MAX_WAITING); i++) {
		thread->replayed_ticks = thread->waiting[i].ticks;
		apply(thread, &thread->waiting[i]);
	}
	thread->replayed_ticks = 0;
	QP_ADD(qp_process.control->waiting_events,
	       -(int64_t)QP_MIN(thread->waiting_count, MAX_WAITING));
	qp_file_end_waiting_events(QP_MIN(thread->waiting_count, MAX_WAITING));
	QP_STORE(thread->waiting_count, 0);
	qp_timing_begin(thread);
	qp_signals_restore(mask);
}

static struct qp_thread *take(struct qp_thread *thread, uintptr_t sp)
{
	bool was_interrupted = thread->busy;
	thread->busy = sp;
	signal_fence();
	thread->saved_errno = errno;
	if (thread->is_recording)
		qp_timing_begin(thread);
	if (QP_UNLIKELY(was_interrupted))
		qp_stream_recover(thread);
	if (thread->writer && thread->writer->poll)
		thread->writer->poll(thread);
	if (QP_UNLIKELY(thread->gate != QP_LOAD(qp_process.control->gate))) {
		if (!thread->is_recording)
			qp_timing_begin(thread);
		qp_recording_reconsider(thread);
	}
	if (QP_UNLIKELY(thread->waiting_count))
		replay(thread);
	return thread;
}

struct qp_thread *qp_thread_lock(uintptr_t sp)
{
	if (!qp_process_gate() || qp_own_work.is_under_way)
		return NULL;
	struct qp_thread *thread = qp_self != &qp_no_thread ? qp_self : create();
	if (!thread || (thread->busy && !has_left_hook(thread, sp)))
		return NULL;
	return take(thread, sp);
}

struct qp_thread *qp_thread_lock_if_known(uintptr_t sp)
{
	return qp_self == &qp_no_thread ? NULL : qp_thread_lock(sp);
}

void qp_thread_await_hook(void)
{
	if (qp_self->busy)
		qp_self->busy = UINTPTR_MAX;
}

static uint8_t *end_of_quick_run(const struct qp_thread *thread)
{
	uintptr_t page_end = ((uintptr_t)thread->cursor + QUICK_MARGIN) | (QUICK_RUN - 1);
	return QP_MIN(thread->limit, (uint8_t *)page_end - QUICK_MARGIN / 2);
}

static void allow_quick_path(struct qp_thread *thread)
{
	const struct qp_stack *stack = &thread->stack;
	bool is_plain = thread->is_recording && !stack->overflow && !stack->exception &&
			stack->id == thread->emitted_fiber && !has_ended;
	bool packs = is_plain && thread->chunk && !thread->copy &&
		     qp_process.clock.kind == QP_CLOCK_COUNTER;
	/* Excluded calls take the quick path on every route, since one cost stands for them all. */
	thread->quick_gate = is_plain ? thread->gate : 0;
	thread->event_gate = is_plain && thread->writer == &qp_event_writer ? thread->gate : 0;
	/* The limits stop a hook that passed the gate just before this handler interrupted it. */
	thread->page_limit = packs ? end_of_quick_run(thread) : NULL;
	thread->quick_limit = thread->excluded ? NULL : thread->page_limit;
	if (!is_plain) {
		thread->quick_top_limit = NULL;
		return;
	}
	/* Wraps round for no limit. */
	uint32_t deepest = QP_MIN(thread->settings->max_depth - 1, stack->capacity - 1);
	thread->quick_top_limit = stack->frames + QP_MIN(deepest + 1, stack->capacity - 1);
}

void qp_thread_unlock(struct qp_thread *thread)
{
	if (QP_UNLIKELY(has_ended) && qp_stack_is_empty(&thread->stack)) {
		destroy(thread);
		return;
	}
	for (uintptr_t sp = thread->busy;; take(thread, sp)) {
		if (thread->chunk && thread->cursor < thread->limit)
			thread->cursor[QUICK_MARGIN] = 0;
		if (thread->is_recording && !thread->waiting_count)
			qp_stream_emit_stall(thread);
		thread->sets_tag = false;
		allow_quick_path(thread);
		errno = thread->saved_errno;
		signal_fence();
		thread->busy = 0;
		signal_fence();
		if (!QP_UNLIKELY(thread->waiting_count))
			return;
	}
}

void qp_thread_act(const struct qp_action *action)
{
	struct qp_thread *thread = qp_thread_lock(action->sp);
	if (QP_UNLIKELY(qp_own_work.is_under_way)) {
		qp_own_work.hooks++;
	} else if (thread) {
		apply(thread, action);
		qp_thread_unlock(thread);
	} else if (qp_self->busy && qp_gate_page.gate) {
		defer(qp_self, action);
	}
}

void qp_thread_catch_up(void)
{
	struct qp_thread *thread = qp_thread_lock_if_known(QP_CALLER_SP());
	if (thread)
		qp_thread_unlock(thread);
}

static void flush(uintptr_t sp)
{
	struct qp_thread *thread = qp_thread_lock_if_known(sp);
	if (!thread)
		return;
	if (thread->is_recording)
		qp_stream_flush(thread);
	qp_thread_unlock(thread);
}

void qp_thread_flush(void)
{
	flush(QP_CALLER_SP());
}

void qp_thread_flush_at_exit(void)
{
	flush(UINTPTR_MAX);
}
