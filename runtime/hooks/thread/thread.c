#include "runtime/hooks/thread/thread.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/hooks/calls/calls.h"
#include "runtime/hooks/calls/recording.h"
#include "runtime/hooks/process/shared.h"
#include "runtime/hooks/thread/pool.h"
#include "runtime/hooks/writers/events.h"
#include "runtime/hooks/writers/stream.h"

#define MAX_WAITING 65536
/* Events in quick succession do not check the anchor's age, so only so many bytes of them may. */
#define QUICK_RUN 4096

static struct qp_thread stateless;
__thread struct qp_thread *qp_self = &stateless;
__thread char qp_own_name[QP_THREAD_NAME_SIZE];
/* Events can still come after the thread's destructor, from the destructors of other keys. */
static __thread bool has_ended __attribute__((tls_model("initial-exec")));
static pthread_key_t end_key;
static bool has_end_key;

static void signal_fence(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static struct qp_thread *create(void)
{
	int saved_errno = errno;
	uint64_t mask = qp_signals_block();
	struct qp_thread *thread = qp_self == &stateless ? qp_pool_take() : NULL;
	if (thread) {
		thread->idle_count = QP_LOAD(qp_process.idle_count);
		qp_self = thread;
		/* This may call an instrumented malloc(). */
		thread->busy = UINTPTR_MAX;
		if (has_end_key)
			pthread_setspecific(end_key, thread);
		thread->busy = 0;
	}
	qp_signals_restore(mask);
	errno = saved_errno;
	return qp_self == &stateless ? NULL : qp_self;
}

static void destroy(struct qp_thread *thread)
{
	uint64_t mask = qp_signals_block();
	qp_recording_end_thread(thread);
	qp_self = &stateless;
	has_ended = true;
	if (has_end_key)
		pthread_setspecific(end_key, NULL);
	qp_unmap(thread->waiting, MAX_WAITING * sizeof(*thread->waiting));
	errno = thread->saved_errno;
	qp_pool_give_back(thread);
	qp_signals_restore(mask);
}

/* Goes round again as often as libc allows, so as to come after the program's destructors. */
static void at_thread_end(void *value)
{
	struct qp_thread *thread = value;
	if (++thread->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 && !has_ended) {
		pthread_setspecific(end_key, thread);
		return;
	}
	if (thread->provider && gettid() == getpid())
		thread->provider->outlive_main();
	if (!qp_thread_lock(UINTPTR_MAX))
		thread->saved_errno = errno;
	thread->busy = UINTPTR_MAX;
	destroy(thread);
}

void qp_threads_init(void)
{
	has_end_key = pthread_key_create(&end_key, at_thread_end) == 0;
}

void qp_thread_forget_parent(void)
{
	struct qp_thread *thread = qp_self;
	if (thread == &stateless)
		return;
	/* A signal handler forked, and the hook that it interrupted will go on writing. */
	if (thread->busy && thread->chunk)
		(void)mmap(thread->chunk, thread->chunk_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	thread->chunk = thread->copy = NULL;
	thread->is_recording = false;
	thread->route = QP_ROUTE_NONE;
	thread->session = 0;
	thread->gate = thread->quick_gate = thread->event_gate = 0;
}

/* Whether code at `sp` is past the hook at work, so that this will never finish. */
static bool has_left_hook(const struct qp_thread *thread, uintptr_t sp)
{
	int saved_errno = errno;
	struct qp_range signal_stack = qp_signal_stack();
	errno = saved_errno;
	bool hook_is_on_it = qp_range_has(signal_stack, thread->busy);
	if (hook_is_on_it != qp_range_has(signal_stack, sp))
		return hook_is_on_it;
	return sp >= thread->busy;
}

static void defer(struct qp_thread *thread, const struct qp_action *action)
{
	int saved_errno = errno;
	struct qp_action *waiting =
		qp_allocate_once((void **)&thread->waiting, MAX_WAITING * sizeof(*waiting));
	errno = saved_errno;
	uint32_t index = waiting ? QP_ADD(thread->waiting_count, 1) - 1 : MAX_WAITING;
	if (index >= MAX_WAITING) {
		qp_process_count_loss(thread->route, thread->is_recording);
		return;
	}
	waiting[index] = *action;
	waiting[index].ticks = thread->clock ? qp_clock_read(thread->clock) : 0;
}

static void replay(struct qp_thread *thread)
{
	uint64_t mask = qp_signals_block();
	for (uint32_t i = 0; i < QP_MIN(QP_LOAD(thread->waiting_count), MAX_WAITING); i++) {
		thread->replayed_ticks = thread->waiting[i].ticks;
		qp_calls_apply(thread, &thread->waiting[i]);
	}
	thread->replayed_ticks = 0;
	QP_STORE(thread->waiting_count, 0);
	qp_signals_restore(mask);
}

static struct qp_thread *take(struct qp_thread *thread, uintptr_t sp)
{
	bool was_interrupted = thread->busy;
	thread->busy = sp;
	signal_fence();
	thread->saved_errno = errno;
	if (QP_UNLIKELY(was_interrupted))
		qp_stream_recover(thread);
	if (thread->route == QP_ROUTE_EVENTS)
		qp_events_poll(thread);
	if (QP_UNLIKELY(!thread->is_recording) && thread->session)
		qp_shared_check_recorder();
	if (QP_UNLIKELY(thread->gate != QP_LOAD(qp_process.control->gate)))
		qp_recording_reconsider(thread);
	if (QP_UNLIKELY(thread->waiting_count))
		replay(thread);
	return thread;
}

struct qp_thread *qp_thread_lock(uintptr_t sp)
{
	if (!qp_process_is_active())
		return NULL;
	struct qp_thread *thread = qp_self != &stateless ? qp_self : create();
	if (!thread || (thread->busy && !has_left_hook(thread, sp)))
		return NULL;
	return take(thread, sp);
}

struct qp_thread *qp_thread_lock_if_known(uintptr_t sp)
{
	return qp_self == &stateless ? NULL : qp_thread_lock(sp);
}

static void allow_quick_path(struct qp_thread *thread)
{
	const struct qp_stack *stack = &thread->stack;
	bool is_plain = thread->is_recording && !stack->overflow &&
			stack->id == thread->told_fiber && !has_ended;
	bool packs = is_plain && thread->chunk && !thread->copy &&
		     thread->clock->kind == QP_CLOCK_COUNTER;
	thread->quick_gate = packs ? thread->gate : 0;
	thread->event_gate = is_plain && thread->provider ? thread->gate : 0;
	/* The limits stop a hook that passed the gate just before this handler interrupted it. */
	thread->quick_limit = packs ? QP_MIN(thread->limit, thread->cursor + QUICK_RUN) : NULL;
	if (!packs && !thread->event_gate) {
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
		thread->replayed_ticks = 0;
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
	if (thread) {
		qp_calls_apply(thread, action);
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

void qp_thread_flush(void)
{
	struct qp_thread *thread = qp_thread_lock_if_known(QP_CALLER_SP());
	if (!thread)
		return;
	if (thread->is_recording)
		qp_stream_flush(thread);
	qp_thread_unlock(thread);
}
