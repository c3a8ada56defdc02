#include "runtime/hooks/writers/events.h"

#include <errno.h>

#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/writers/chunks.h"
#include "runtime/hooks/writers/slots.h"
#include "runtime/hooks/writers/stream.h"

/* A session that starts beside another cannot be noticed, so names are told again this often. */
#define ERA_SHIFT 28 /* of nanoseconds: about a quarter of a second */
#define ERA_MARK 0x40000000U
#define TIMED_EVENTS 16

static uint32_t session_starts;

/* Never that of a file or, short of a billion attaches, of a recorder. */
static uint32_t present_era(void)
{
	uint32_t count = (uint32_t)(qp_time_ns(CLOCK_MONOTONIC_COARSE) >> ERA_SHIFT);
	return ERA_MARK | (count + QP_LOAD(session_starts)) % ERA_MARK;
}

void qp_events_describe_thread(struct qp_thread *thread)
{
	char name[QP_THREAD_NAME_SIZE] = "";
	qp_chunks_read_name(name);
	thread->provider->thread(&thread->origin, name, qp_chunks_flags(thread));
}

void qp_events_begin_era(struct qp_thread *thread)
{
	thread->era = present_era();
	thread->timed_events = 0;
	thread->call_event.origin = thread->origin;
	qp_slots_forget(thread);
	qp_events_describe_thread(thread);
}

void qp_events_poll(struct qp_thread *thread)
{
	if (QP_UNLIKELY(thread->provider->is_enabled() != thread->has_listener)) {
		QP_ADD(session_starts, !thread->has_listener);
		thread->gate = 0;
	} else if (QP_UNLIKELY(thread->is_recording && thread->era != present_era())) {
		qp_events_begin_era(thread);
		qp_stream_restate(thread);
	}
}

static inline void emit_function(struct qp_thread *thread, uintptr_t function, bool is_exit,
				 uint32_t depth)
{
	const struct qp_module *module = thread->event_module;
	if (QP_UNLIKELY(!module || !qp_range_has(module->range, function)))
		module = thread->event_module = qp_modules_find(function);
	bool is_placed = module && function - module->bias <= UINT32_MAX;
	struct qp_call_event *call = &thread->call_event;
	call->address = function;
	call->module = is_placed ? module->key : 0;
	call->offset = is_placed ? (uint32_t)(function - module->bias) : 0;
	call->depth = depth;
	call->checksum = qp_call_checksum(call, is_exit);
	(is_exit ? thread->provider->func_exit : thread->provider->func_entry)(call);
}

/* What an event costs depends on the sessions, so real ones are timed. */
static void emit_and_time(struct qp_thread *thread, uintptr_t function, bool is_exit,
			  uint32_t depth)
{
	uint64_t begin_ns = qp_time_ns(CLOCK_MONOTONIC);
	emit_function(thread, function, is_exit, depth);
	uint64_t ns = qp_time_ns(CLOCK_MONOTONIC) - begin_ns;
	thread->event_cost_ns = thread->timed_events ? QP_MIN(thread->event_cost_ns, ns) : ns;
	if (++thread->timed_events == TIMED_EVENTS)
		qp_stream_record(thread, QP_PACKED_CLOCK,
				 QP_NUMBERS(QP_CLOCK_LTTNG, 2000 * thread->event_cost_ns));
}

void qp_events_emit_call(struct qp_thread *thread, uintptr_t function, bool is_exit, uint32_t depth)
{
	if (thread->watches_cpu) {
		qp_stream_read_clock(thread);
		qp_stream_commit(thread);
	}
	const char *label = qp_labels_text(function);
	if (label)
		(is_exit ? thread->provider->block_end
			 : thread->provider->block_begin)(&thread->origin, label, depth);
	else if (thread->timed_events < TIMED_EVENTS)
		emit_and_time(thread, function, is_exit, depth);
	else
		emit_function(thread, function, is_exit, depth);
}

/* Whether an event needs nothing said before it. */
static inline bool is_up_to_date(struct qp_thread *thread)
{
	if (QP_UNLIKELY(!thread->provider->is_enabled() || thread->era != present_era()))
		return false;
	if (!thread->watches_cpu)
		return true;
	uint64_t now = qp_clock_read(thread->clock);
	if (now - thread->last >= thread->quick_ticks)
		return false;
	thread->last = thread->now = now;
	return true;
}

bool qp_events_try_plain_call(struct qp_thread *thread, uintptr_t function, bool is_exit,
			      uintptr_t sp)
{
	struct qp_stack *stack = &thread->stack;
	const struct qp_frame *top = stack->top;
	if (is_exit) {
		if (top->function != function || top->flags)
			return false;
	} else {
		const struct qp_known *known = qp_slots_probe(thread, function);
		if (!known->is_told || known->is_hidden || known->is_timed ||
		    top >= thread->quick_top_limit || top->sp < sp)
			return false;
	}
	if (thread->timed_events < TIMED_EVENTS || !is_up_to_date(thread))
		return false;
	int saved_errno = errno;
	uint32_t depth = qp_stack_depth(stack);
	if (is_exit)
		qp_stack_pop(stack);
	emit_function(thread, function, is_exit, depth);
	if (!is_exit)
		qp_stack_push(stack, (struct qp_frame){ function, .sp = sp });
	errno = saved_errno;
	return true;
}
