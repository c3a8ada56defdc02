#include "runtime/hooks/calls/recording.h"

#include "runtime/hooks/calls/budget.h"
#include "runtime/hooks/names/patterns.h"
#include "runtime/hooks/thread/known.h"
#include "runtime/hooks/writers/chunks.h"
#include "runtime/hooks/writers/self_source.h"
#include "runtime/hooks/writers/timing.h"

#define FILE_ERA UINT32_MAX

/* What the program and the recorder ask for between them. */
struct demand {
	const struct qp_writer *writer; /* NULL if nothing is to be recorded */
	uint32_t session;               /* 0 unless the events go to a recorder */
	uint32_t pause_count;
	bool is_paused;
};

static bool has_file(void)
{
	return qp_process.control->own_route == QP_ROUTE_FILE;
}

static const struct qp_writer *choose_writer(const struct qp_control *control, uint32_t session)
{
	bool is_per_event = session ? control->settings.flags & QP_RECORDING_PER_EVENT
				    : control->own_route == QP_ROUTE_EVENTS;
	if (is_per_event)
		return QP_LOAD(qp_process.provider) ? &qp_event_writer : NULL;
	if (session)
		return &qp_recorder_writer;
	return has_file() ? &qp_file_writer : NULL;
}

/* A file heeds only the program's own pauses: it goes on alone while a recorder is suspended. */
static struct demand read_demand(const struct qp_control *control)
{
	uint32_t session = QP_LOAD(control->session);
	bool is_suspended = QP_LOAD(control->paused), is_paused = QP_LOAD(qp_process.is_paused);
	if (has_file() && is_suspended && !is_paused)
		session = 0;
	return (struct demand){
		.writer = choose_writer(control, session),
		.session = session,
		.pause_count = has_file() ? QP_LOAD(qp_process.pause_count)
					  : QP_LOAD(control->pause_count),
		.is_paused = session ? is_suspended : is_paused,
	};
}

/* A thread learns of a pause at its next event, which may be long after. */
static void stop_at_pause(struct qp_thread *thread, uint64_t paused_ns)
{
	qp_encode_excluded(thread);
	thread->now = QP_MAX(thread->last, thread->anchor_ticks);
	uint64_t last_ns = qp_encoder_now_ns(thread);
	if (paused_ns > last_ns && qp_process.clock.kind != QP_CLOCK_PROCESS_CPU) {
		qp_encode(thread, QP_PACKED_ANCHOR, QP_NUMBERS(paused_ns, thread->anchor.rate),
			  NULL);
		thread->last = thread->now;
		if (thread->is_self_source)
			qp_self_source_write(
				thread, &(struct qp_off_cpu){ .unknown_ns = paused_ns - last_ns });
	}
}

static void stop(struct qp_thread *thread, bool was_paused)
{
	if (was_paused && thread->chunk)
		stop_at_pause(thread, QP_LOAD(qp_process.control->paused_ns));
	else
		qp_timing_advance(thread);
	qp_encode_now(thread, QP_PACKED_STOP, NULL, 0);
	qp_stream_commit(thread);
	thread->is_recording = false;
}

/* As a recorder comes or goes, the file's stream runs on, and its open calls with it. */
static void hand_over(struct qp_thread *thread)
{
	qp_timing_advance(thread);
	qp_encode_now(thread, QP_PACKED_SKIP, QP_NUMBERS(0));
	qp_stream_commit(thread);
	thread->is_recording = false;
	thread->retry_at = 0;
}

static void begin_stream(struct qp_thread *thread)
{
	thread->origin = qp_process.origin;
	thread->origin.tid = (int32_t)qp_syscall(SYS_gettid);
	/* The multiplier keeps near times from making up for near ids. */
	thread->stream = qp_time_ns(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15) +
			 ((uint64_t)thread->origin.pid_ns << 32 | (uint32_t)thread->origin.tid);
	thread->position = 0;
	thread->is_in_gap = false;
}

static void take_route(struct qp_thread *thread)
{
	const struct qp_control *control = qp_process.control;
	const struct qp_clock *clock = &qp_process.clock;
	uint32_t file_flags = has_file() ? qp_process.environment.settings.flags : 0;
	thread->origin.recorder = thread->session ? control->invitation.recorder : 0;
	thread->notes_made = 0;
	thread->era = thread->writer == &qp_file_writer ? FILE_ERA : thread->session;
	thread->settings = thread->session ? &control->settings : &qp_process.environment.settings;
	thread->site_flags = QP_FRAME_SITE | (thread->settings->budget ? QP_FRAME_BUDGETED : 0);
	qp_budget_restart(thread);
	thread->is_self_source = (thread->settings->flags | file_flags) & QP_RECORDING_SELF_SOURCE;
	thread->watches_cpu =
		thread->is_self_source || (clock->is_unsafe && thread->writer != &qp_event_writer);
	uint64_t glance = qp_clock_ticks_in(clock, QP_SELF_GLANCE_NS);
	thread->quick_ticks =
		thread->watches_cpu ? QP_MIN(QP_MAX(glance, 1), QP_PACKED_LONG) : QP_PACKED_LONG;
	qp_encoder_use_scratch(thread);
}

static void start(struct qp_thread *thread)
{
	const struct qp_settings *settings = thread->settings;
	QP_STORE(qp_process.control->has_calls, true);
	thread->is_recording = true;
	thread->excluded = 0;
	if (thread->writer->begin)
		thread->writer->begin(thread);
	qp_self_source_restart(thread);
	thread->last = thread->now = thread->event_ticks;
	thread->deadline = 0;
	qp_stream_restate(thread);
	if (thread->is_self_source) {
		qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM);
		qp_self_source_write(thread, &(struct qp_off_cpu){ 0 });
		qp_stream_commit(thread);
	}
	if (*settings->include || *settings->exclude || settings->max_depth)
		qp_stream_note(thread, QP_NOTE_FILTERED);
}

/* While the process was idle, calls came and went unseen. */
static void forget_stale_stack(struct qp_thread *thread)
{
	uint32_t idle_count = qp_process_idle_count();
	if (thread->idle_count == idle_count)
		return;
	thread->idle_count = idle_count;
	qp_stack_deinit(&thread->stack);
	qp_stack_deinit(&thread->own_stack);
	qp_stack_init(&thread->stack, QP_OWN_STACK);
	qp_stack_init(&thread->own_stack, QP_OWN_STACK);
	thread->emitted_fiber = QP_OWN_STACK;
}

/* A new filter patches functions out, so their open calls will have no exit. */
static bool hide_filtered_sites(struct qp_thread *thread)
{
	struct qp_stack *stack = &thread->stack;
	uint32_t hidden_before = stack->hidden;
	if (!thread->session || !QP_LOAD(qp_process.has_sites) ||
	    qp_patterns_are_empty(qp_settings_patterns(thread->settings)))
		return false;
	for (struct qp_frame *frame = stack->top; frame > stack->frames; frame--) {
		if ((frame->flags & (QP_FRAME_SITE | QP_FRAME_HIDDEN)) != QP_FRAME_SITE ||
		    !qp_known_get(thread, frame->function)->is_hidden ||
		    !qp_patterns_judge(thread->settings, frame->function).is_hidden)
			continue;
		frame->flags |= QP_FRAME_HIDDEN;
		stack->hidden++;
	}
	return stack->hidden != hidden_before;
}

void qp_recording_reconsider(struct qp_thread *thread)
{
	if (thread->is_rehearsal)
		return;
	struct qp_control *control = qp_process.control;
	uint64_t mask = qp_signals_block();
	thread->gate = QP_LOAD(control->gate);
	struct demand demand = read_demand(control);
	const struct qp_writer *writer = demand.writer;
	bool is_rerouted = writer != thread->writer || demand.session != thread->session;
	bool was_paused = demand.pause_count != thread->pause_count;
	thread->has_listener = writer && (!writer->has_listener || writer->has_listener());
	bool should_record = thread->has_listener && !demand.is_paused;
	bool goes_on = thread->is_recording && should_record && !was_paused;
	bool keeps_stream = goes_on && has_file() && thread->writer != &qp_event_writer &&
			    writer != &qp_event_writer;

	if (is_rerouted && keeps_stream)
		hand_over(thread);
	else if (thread->is_recording && (is_rerouted || !goes_on))
		stop(thread, was_paused);
	if (is_rerouted)
		qp_chunks_close(thread, 0);
	thread->writer = writer;
	thread->session = demand.session;
	thread->pause_count = demand.pause_count;
	qp_known_forget(thread);
	if (!writer) {
		QP_ADD(qp_process.idle_count, 1);
		QP_SWAP_IF(control->gate, thread->gate, 0);
	} else if (is_rerouted) {
		if (!keeps_stream)
			begin_stream(thread);
		take_route(thread);
	}
	forget_stale_stack(thread);
	bool has_hidden = writer && hide_filtered_sites(thread);
	if (should_record && !thread->is_recording)
		start(thread);
	else if (should_record && (has_hidden || (has_file() && demand.session)))
		qp_stream_restate(thread); /* it may have slept through a suspension */
	qp_stream_emit_notes(thread);
	qp_signals_restore(mask);
}

void qp_recording_end_thread(struct qp_thread *thread)
{
	qp_budget_end_thread(thread);
	if (thread->is_recording && !thread->chunk)
		thread->writer->flush(thread);
	if (thread->is_recording || thread->chunk) {
		if (thread->is_recording)
			qp_timing_advance(thread);
		qp_encode_now(thread, QP_PACKED_THREAD_END, NULL, 0);
		qp_stream_commit(thread);
	}
	qp_chunks_close(thread, QP_BATCH_LAST);
}
