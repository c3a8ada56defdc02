/* Wraps pthread_create(), for what a new thread must do before it runs any of the program's code.
 */
#include <errno.h>
#include <pthread.h>

#include "runtime/hooks/entry/per_event.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/thread/thread.h"
#include "runtime/hooks/timer/timer.h"

/* In a page of its own, since the program may have replaced malloc(). */
struct thread_start {
	void *(*function)(void *argument);
	void *argument;
	bool is_own_work;
};

static void *start_thread(void *page)
{
	const struct thread_start *start = page;
	void *(*function)(void *) = start->function;
	void *argument = start->argument;
	qp_own_work.is_under_way = start->is_own_work;
	qp_unmap(page, sizeof(*start));
	if (qp_timer_is_running())
		qp_timer_join();
	if (QP_LOAD(qp_process.provider) && !qp_own_work.is_under_way)
		qp_per_event_prepare_thread();
	return function(argument);
}

/* The threads that LTTng-UST starts as it loads are qprof's doing, and stay unrecorded. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
QP_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			     void *(*function)(void *), void *argument)
{
	__typeof__(pthread_create) *create = QP_REAL(pthread_create, QP_WRAPPED_PTHREAD_CREATE);
	bool has_work =
		qp_timer_is_running() || QP_LOAD(qp_process.provider) || qp_own_work.is_under_way;
	struct thread_start *start = has_work ? qp_allocate(sizeof(*start)) : NULL;
	if (!start)
		return create(thread, attributes, function, argument);
	if (qp_per_event_is_listener(function))
		function = qp_per_event_run_listener;
	*start = (struct thread_start){ function, argument, qp_own_work.is_under_way };
	int failure = create(thread, attributes, start_thread, start);
	if (failure)
		qp_unmap(start, sizeof(*start));
	qp_timer_after_thread_creation();
	return failure;
}
