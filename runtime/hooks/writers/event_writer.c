#include "runtime/hooks/writers/event_writer.h"

#include <errno.h>

#include "runtime/hooks/names/labels.h"
#include "runtime/hooks/process/shared.h"
#include "runtime/hooks/thread/known.h"
#include "runtime/hooks/writers/stream.h"

/* A session that starts beside another cannot be noticed, so names are told again this often. */
#define ERA_SHIFT 28 /* of nanoseconds: about a quarter of a second */
#define ERA_MARK 0x40000000U
#define TIMED_EVENTS 16

static uint32_t session_starts;
static bool calls_program;

/*
 * LTTng-UST calls strlen() and memcpy(), and the program may have instrumented ones. Their hooks
 * look like a signal handler's, and recording them would call them again without end. With signals
 * blocked the two can be told apart. That costs, so it is done for a few events, and for all once
 * it is needed.
 */
#define EMIT(thread, call)                                                                         \
	do {                                                                                       \
		bool is_guarded = needs_guard(thread);                                             \
		uint64_t mask = is_guarded ? begin_guard() : 0;                                    \
		call;                                                                              \
		if (is_guarded)                                                                    \
			end_guard(mask);                                                           \
	} while (false)

static inline bool needs_guard(const struct qp_thread *thread)
{
	return thread->timed_events < TIMED_EVENTS || thread->replayed_ticks ||
	       QP_LOAD(calls_program);
}

static uint64_t begin_guard(void)
{
	uint64_t mask = qp_signals_block();
	qp_own_work = (struct qp_own_work){ .is_under_way = true };
	return mask;
}

static void end_guard(uint64_t mask)
{
	if (qp_own_work.hooks)
		QP_STORE(calls_program, true);
	qp_own_work.is_under_way = false;
	qp_signals_restore(mask);
}

/* Never that of a file or, short of a billion attaches, of a recorder. */
static uint32_t present_era(void)
{
	uint32_t count = (uint32_t)(qp_time_ns(CLOCK_MONOTONIC_COARSE) >> ERA_SHIFT);
	return ERA_MARK | (count + QP_LOAD(session_starts)) % ERA_MARK;
}

static void describe_thread(struct qp_thread *thread)
{
	qp_thread_update_name(thread);
	EMIT(thread,
	     qp_process.provider->thread(&thread->origin, thread->name, qp_thread_flags(thread)));
}

static void begin_era(struct qp_thread *thread)
{
	thread->era = present_era();
	thread->timed_events = 0;
	thread->call_event.origin = thread->origin;
	qp_known_forget(thread);
	describe_thread(thread);
}

/* A tracepoint makes system calls of LTTng-UST's choosing, so a seccomp filter ends them all. */
static bool has_listener(void)
{
	return !qp_is_sandboxed() && qp_process.provider->is_enabled();
}

/* Notices a session that started or stopped, and repeats what a new one may lack. */
static void poll(struct qp_thread *thread)
{
	if (QP_UNLIKELY(has_listener() != thread->has_listener)) {
		QP_ADD(session_starts, !thread->has_listener);
		thread->gate = 0;
	} else if (QP_UNLIKELY(thread->is_recording && thread->era != present_era())) {
		begin_era(thread);
		qp_stream_restate(thread);
		qp_stream_emit_drops(thread);
	} else if (QP_UNLIKELY(!thread->is_recording && thread->session)) {
		qp_shared_check_recorder();
	}
}

/* The scratch memory holds any one event's records. */
static void make_room(struct qp_thread *thread, size_t room)
{
	(void)thread;
	(void)room;
}

static void commit(struct qp_thread *thread)
{
	if (thread->cursor > thread->base && !qp_is_sandboxed()) {
		*thread->cursor = '\0';
		EMIT(thread, qp_process.provider->records(&thread->origin, qp_thread_flags(thread),
							  (const char *)thread->base));
	}
	qp_encoder_use_scratch(thread);
}

static bool define_module(struct qp_thread *thread, const struct qp_module *module)
{
	EMIT(thread, qp_process.provider->module(&thread->origin, module->identity.key,
						 module->identity.build_id,
						 qp_identity_path(&module->identity)));
	return true;
}

static bool define_symbol(struct qp_thread *thread, const struct qp_module *module, uint64_t offset,
			  const char *name)
{
	EMIT(thread,
	     qp_process.provider->symbol(&thread->origin, module->identity.key, offset, name));
	return true;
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
	call->module = is_placed ? module->identity.key : 0;
	call->offset = is_placed ? (uint32_t)(function - module->bias) : 0;
	call->depth = depth;
	call->checksum = qp_call_checksum(call, is_exit);
	(is_exit ? qp_process.provider->func_exit : qp_process.provider->func_entry)(call);
}

/* What an event costs depends on the sessions, so real ones are timed. */
static void emit_and_time(struct qp_thread *thread, uintptr_t function, bool is_exit,
			  uint32_t depth)
{
	uint64_t mask = begin_guard(), begin_ns = qp_time_ns(CLOCK_MONOTONIC);
	emit_function(thread, function, is_exit, depth);
	uint64_t ns = qp_time_ns(CLOCK_MONOTONIC) - begin_ns;
	end_guard(mask);
	thread->event_cost_ns = thread->timed_events ? QP_MIN(thread->event_cost_ns, ns) : ns;
	if (++thread->timed_events == TIMED_EVENTS)
		qp_stream_record(thread, QP_PACKED_CLOCK,
				 QP_NUMBERS(QP_CLOCK_LTTNG, 2000 * thread->event_cost_ns,
					    qp_process.excluded_cost_ps));
}

/* LTTng stamps the event as it is emitted, so all that came before it must go out first. */
static void begin_event(struct qp_thread *thread, uintptr_t function)
{
	qp_stream_emit_name(thread, function);
	qp_stream_prepare(thread, 0);
	commit(thread);
	qp_stream_emit_stall(thread);
}

static void emit_call(struct qp_thread *thread, uintptr_t function, bool is_exit)
{
	begin_event(thread, function);
	const struct qp_provider *provider = qp_process.provider;
	const char *label = qp_labels_text(function);
	uint32_t depth = qp_stack_depth(&thread->stack);
	if (label)
		EMIT(thread, (is_exit ? provider->block_end
				      : provider->block_begin)(&thread->origin, label, depth));
	else if (thread->timed_events < TIMED_EVENTS)
		emit_and_time(thread, function, is_exit, depth);
	else
		EMIT(thread, emit_function(thread, function, is_exit, depth));
}

static void emit_entry(struct qp_thread *thread, uintptr_t function)
{
	emit_call(thread, function, false);
}

static void emit_exit(struct qp_thread *thread, uintptr_t function)
{
	emit_call(thread, function, true);
}

static void annotate(struct qp_thread *thread, const struct qp_action *action)
{
	begin_event(thread, action->function);
	const char *label = qp_labels_text(action->function);
	if (action->kind == QP_ACTION_MARK)
		EMIT(thread, qp_process.provider->mark(&thread->origin, label));
	else if (action->kind == QP_ACTION_TAG_INT)
		EMIT(thread,
		     qp_process.provider->tag(&thread->origin, label, NULL, action->number));
	else if (action->kind == QP_ACTION_TAG_TEXT)
		EMIT(thread, qp_process.provider->tag(&thread->origin, label, action->text, 0));
	else
		EMIT(thread, qp_process.provider->counter(&thread->origin, label, action->value));
}

const struct qp_writer qp_event_writer = {
	.route = QP_ROUTE_EVENTS,
	.enter = emit_entry,
	.exit = emit_exit,
	.annotate = annotate,
	.define_module = define_module,
	.define_symbol = define_symbol,
	.count_loss = qp_shared_count_loss,
	.make_room = make_room,
	.commit = commit,
	.flush = describe_thread,
	.begin = begin_era,
	.poll = poll,
	.has_listener = has_listener,
};

/* Whether an event needs nothing said before it. */
static inline bool is_up_to_date(struct qp_thread *thread)
{
	if (QP_UNLIKELY(!has_listener() || thread->era != present_era()))
		return false;
	if (!thread->watches_cpu)
		return true;
	uint64_t now = qp_clock_read(&qp_process.clock);
	if (now - thread->last >= thread->quick_ticks)
		return false;
	thread->last = thread->now = now;
	return true;
}

bool qp_event_writer_try_call(struct qp_thread *thread, uintptr_t function, bool is_exit)
{
	if (needs_guard(thread) || thread->excluded || !is_up_to_date(thread))
		return false;
	int saved_errno = errno;
	emit_function(thread, function, is_exit, qp_stack_depth(&thread->stack));
	errno = saved_errno;
	return true;
}
