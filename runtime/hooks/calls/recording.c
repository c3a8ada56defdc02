#include "runtime/hooks/calls/recording.h"

#include <unistd.h>

#include "runtime/hooks/entry/cost.h"
#include "runtime/hooks/writers/chunks.h"
#include "runtime/hooks/writers/events.h"
#include "runtime/hooks/writers/self_source.h"
#include "runtime/hooks/writers/slots.h"
#include "runtime/hooks/writers/stream.h"

#define FILE_ERA UINT32_MAX

/* What the program and the recorder ask for between them. */
struct demand {
	enum qp_route route;
	uint32_t session; /* 0 unless the events go to a recorder */
	uint32_t pause_count;
	bool is_paused;
};

static bool has_file(void)
{
	return qp_process.control->own_route == QP_ROUTE_FILE;
}

static enum qp_route choose_route(const struct qp_control *control, uint32_t session)
{
	enum qp_route route = session ? QP_ROUTE_ARENA : control->own_route;
	if (session && control->settings.flags & QP_RECORDING_PER_EVENT)
		route = QP_ROUTE_EVENTS;
	if (route > QP_ROUTE_ARENA || (route == QP_ROUTE_EVENTS && !qp_process_provider()))
		return QP_ROUTE_NONE;
	return route;
}

/* A file heeds only the program's own pauses: it goes on alone while a recorder is suspended. */
static struct demand read_demand(const struct qp_control *control)
{
	uint32_t session = QP_LOAD(control->session);
	bool is_suspended = QP_LOAD(control->paused), is_paused = QP_LOAD(qp_process.is_paused);
	if (has_file() && is_suspended && !is_paused)
		session = 0;
	return (struct demand){
		.route = choose_route(control, session),
		.session = session,
		.pause_count = has_file() ? QP_LOAD(qp_process.pause_count)
					  : QP_LOAD(control->pause_count),
		.is_paused = session ? is_suspended : is_paused,
	};
}

/* A thread learns of a pause at its next event, which may be long after. */
static void stop_at_pause(struct qp_thread *thread, uint64_t paused_ns)
{
	thread->now = QP_MAX(thread->last, thread->anchor_ticks);
	uint64_t last_ns = qp_stream_now_ns(thread);
	if (paused_ns > last_ns && thread->clock->kind != QP_CLOCK_PROCESS_CPU) {
		qp_stream_write(thread, QP_PACKED_ANCHOR,
				QP_NUMBERS(paused_ns, thread->anchor.rate), NULL);
		thread->last = thread->now;
		if (thread->is_self_source)
			qp_self_source_write(
				thread, &(struct qp_wait){ .unknown_ns = paused_ns - last_ns });
	}
}

static void stop(struct qp_thread *thread, bool was_paused)
{
	if (was_paused && thread->chunk)
		stop_at_pause(thread, QP_LOAD(qp_process.control->paused_ns));
	else
		qp_stream_read_clock(thread);
	qp_stream_write_now(thread, QP_PACKED_STOP, NULL, 0);
	qp_stream_commit(thread);
	thread->is_recording = false;
}

/* As a recorder comes or goes, the file's stream runs on, and its open calls with it. */
static void hand_over(struct qp_thread *thread)
{
	qp_stream_read_clock(thread);
	qp_stream_write_now(thread, QP_PACKED_SKIP, QP_NUMBERS(0));
	qp_stream_commit(thread);
	thread->is_recording = false;
	thread->retry_at = 0;
}

static void begin_stream(struct qp_thread *thread)
{
	thread->origin = qp_process.origin;
	thread->origin.tid = gettid();
	/* The multiplier keeps near times from making up for near ids. */
	thread->stream = qp_time_ns(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15) +
			 ((uint64_t)thread->origin.pid_ns << 32 | (uint32_t)thread->origin.tid);
	thread->position = 0;
	thread->is_in_gap = false;
}

static void take_route(struct qp_thread *thread)
{
	const struct qp_control *control = qp_process.control;
	uint32_t file_flags = has_file() ? qp_process.environment.settings.flags : 0;
	thread->origin.recorder = thread->session ? control->invitation.recorder : 0;
	thread->notes_made = 0;
	thread->era = thread->route == QP_ROUTE_FILE ? FILE_ERA : thread->session;
	thread->settings = thread->session ? &control->settings : &qp_process.environment.settings;
	thread->provider = thread->route == QP_ROUTE_EVENTS ? qp_process_provider() : NULL;
	thread->clock = qp_process_clock();
	thread->is_self_source = (thread->settings->flags | file_flags) & QP_RECORDING_SELF_SOURCE;
	thread->watches_cpu =
		thread->is_self_source || (thread->clock->is_unsafe && !thread->provider);
	uint64_t glance = qp_clock_ticks_in(thread->clock, QP_SELF_GLANCE_NS);
	thread->quick_ticks =
		thread->watches_cpu ? QP_MIN(QP_MAX(glance, 1), QP_PACKED_LONG) : QP_PACKED_LONG;
	qp_stream_use_scratch(thread);
	if (!thread->provider)
		qp_cost_measure(thread);
}

static void start(struct qp_thread *thread)
{
	const struct qp_settings *settings = thread->settings;
	bool is_later_thread = !thread->last && QP_LOAD(qp_process.control->has_calls);
	QP_STORE(qp_process.control->has_calls, true);
	thread->is_recording = true;
	if (thread->provider)
		qp_events_begin_era(thread);
	qp_self_source_restart(thread);
	thread->last = thread->now = qp_clock_read(thread->clock);
	thread->deadline = 0;
	qp_stream_restate(thread);
	/* A new thread's first call begins now, or the time of setting up would be nobody's. */
	if (is_later_thread && !thread->replayed_ticks)
		thread->replayed_ticks = thread->last;
	if (thread->is_self_source) {
		qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM);
		qp_self_source_write(thread, &(struct qp_wait){ 0 });
		qp_stream_commit(thread);
	}
	if (*settings->include || *settings->exclude || settings->max_depth)
		qp_stream_note(thread, QP_NOTE_FILTERED);
}

/* While the process was idle, calls came and went unseen. */
static void forget_stale_stack(struct qp_thread *thread)
{
	uint32_t idle_count = QP_LOAD(qp_process.idle_count);
	if (thread->idle_count == idle_count)
		return;
	thread->idle_count = idle_count;
	qp_stack_deinit(&thread->stack);
	qp_stack_deinit(&thread->own_stack);
	qp_stack_init(&thread->stack, QP_OWN_STACK);
	thread->told_fiber = QP_OWN_STACK;
}

void qp_recording_reconsider(struct qp_thread *thread)
{
	if (thread->is_rehearsal)
		return;
	struct qp_control *control = qp_process.control;
	uint64_t mask = qp_signals_block();
	thread->gate = QP_LOAD(control->gate);
	struct demand demand = read_demand(control);
	enum qp_route route = demand.route;
	bool is_rerouted = route != thread->route || demand.session != thread->session;
	bool was_paused = demand.pause_count != thread->pause_count;
	thread->has_listener = route != QP_ROUTE_EVENTS || qp_process_provider()->is_enabled();
	bool should_record = route != QP_ROUTE_NONE && !demand.is_paused && thread->has_listener;
	bool goes_on = thread->is_recording && should_record && !was_paused;
	bool keeps_stream = goes_on && has_file() && !thread->provider && route != QP_ROUTE_EVENTS;

	if (is_rerouted && keeps_stream)
		hand_over(thread);
	else if (thread->is_recording && (is_rerouted || !goes_on))
		stop(thread, was_paused);
	if (is_rerouted)
		qp_chunks_close(thread, 0);
	thread->route = route;
	thread->session = demand.session;
	thread->pause_count = demand.pause_count;
	qp_slots_forget(thread);
	if (route == QP_ROUTE_NONE) {
		QP_ADD(qp_process.idle_count, 1);
		QP_SWAP_IF(control->gate, thread->gate, 0);
	} else if (is_rerouted) {
		if (!keeps_stream)
			begin_stream(thread);
		take_route(thread);
	}
	forget_stale_stack(thread);
	if (should_record && !thread->is_recording)
		start(thread);
	else if (should_record && has_file() && demand.session)
		qp_stream_restate(thread); /* it may have slept through a suspension */
	qp_signals_restore(mask);
}

void qp_recording_end_thread(struct qp_thread *thread)
{
	if (thread->is_recording && thread->provider)
		qp_events_describe_thread(thread);
	if (thread->is_recording || thread->chunk) {
		if (thread->is_recording)
			qp_stream_read_clock(thread);
		qp_stream_write_now(thread, QP_PACKED_THREAD_END, NULL, 0);
		qp_stream_commit(thread);
	}
	qp_chunks_close(thread, QP_BATCH_LAST);
}
