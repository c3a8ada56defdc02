#include "runtime/hooks/writers/stream.h"

#include <string.h>

#include "runtime/hooks/writers/chunks.h"
#include "runtime/hooks/writers/events.h"
#include "runtime/hooks/writers/self_source.h"
#include "runtime/hooks/writers/slots.h"

/* A reader that starts late, or after a loss, waits no longer than this for a chunk's start. */
#define MAX_CHUNK_AGE_NS (100 * QP_MS)

void qp_stream_write(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		     size_t count, const char *text)
{
	thread->cursor = qp_packed_put_record(thread->cursor, kind, numbers, count, text);
}

void qp_stream_write_now(struct qp_thread *thread, enum qp_packed_kind kind,
			 const uint64_t *numbers, size_t count)
{
	if (thread->now != thread->last && thread->chunk)
		qp_stream_write(thread, QP_PACKED_SKIP, QP_NUMBERS(thread->now - thread->last),
				NULL);
	thread->last = thread->now;
	qp_stream_write(thread, kind, numbers, count, NULL);
}

void qp_stream_write_enter(struct qp_thread *thread, uint32_t slot)
{
	uint64_t ticks = thread->now - thread->last;
	thread->cursor = qp_packed_put_enter(qp_packed_put_time(thread->cursor, ticks),
					     qp_packed_enter_code(slot), ticks % QP_PACKED_SHORT);
	thread->last = thread->now;
}

void qp_stream_write_exit(struct qp_thread *thread)
{
	uint64_t ticks = thread->now - thread->last;
	thread->cursor = qp_packed_put_exit(qp_packed_put_time(thread->cursor, ticks),
					    ticks % QP_PACKED_SHORT);
	thread->last = thread->now;
}

void qp_stream_use_scratch(struct qp_thread *thread)
{
	thread->base = thread->cursor = thread->limit = thread->scratch;
	thread->slot_count = 0;
}

void qp_stream_commit(struct qp_thread *thread)
{
	if (thread->chunk) {
		QP_STORE(*thread->used, (uint32_t)(thread->cursor - thread->base));
		if (thread->copy)
			qp_chunks_update_copy(thread);
		return;
	}
	if (thread->route == QP_ROUTE_EVENTS && thread->cursor > thread->base) {
		*thread->cursor = '\0';
		thread->provider->records(&thread->origin, qp_chunks_flags(thread),
					  (const char *)thread->base);
	}
	qp_stream_use_scratch(thread);
}

uint64_t qp_stream_now_ns(const struct qp_thread *thread)
{
	return thread->anchor.ns +
	       qp_packed_ticks_to_ns(thread->now - thread->anchor_ticks, thread->anchor.rate);
}

static void write_anchor(struct qp_thread *thread)
{
	qp_stream_write(thread, QP_PACKED_ANCHOR,
			QP_NUMBERS(qp_stream_now_ns(thread), thread->anchor.rate), NULL);
	thread->last = thread->now;
}

static void renew_anchor(struct qp_thread *thread)
{
	thread->anchor = qp_clock_anchor(thread->clock, &thread->calibration, thread->now);
	thread->anchor_ticks = thread->now;
	thread->deadline = thread->now + thread->anchor.lifetime;
	write_anchor(thread);
	if (!thread->chunk)
		return;
	qp_chunks_update_name(thread);
	if (thread->route == QP_ROUTE_ARENA &&
	    thread->anchor.ns > thread->chunk->header.time_ns + MAX_CHUNK_AGE_NS)
		thread->limit = thread->base;
}

void qp_stream_read_clock(struct qp_thread *thread)
{
	bool needs_anchors = thread->route != QP_ROUTE_EVENTS;
	if (!needs_anchors && !thread->watches_cpu)
		return;
	uint64_t now =
		thread->replayed_ticks ? thread->replayed_ticks : qp_clock_read(thread->clock);
	/* Only a counter that differs between CPUs goes far back. */
	if (now < thread->last && !thread->replayed_ticks)
		thread->deadline = 0;
	else
		now = QP_MAX(now, QP_MAX(thread->last, thread->anchor_ticks));
	thread->now = now;

	struct qp_wait wait;
	bool has_waited = thread->watches_cpu && !thread->replayed_ticks &&
			  now - thread->last >= thread->quick_ticks &&
			  qp_self_source_observe(thread, &wait);
	if (needs_anchors && thread->now >= thread->deadline)
		renew_anchor(thread);
	if (has_waited)
		qp_self_source_write(thread, &wait);
	if (!needs_anchors)
		thread->last = thread->now;
}

void qp_stream_write_context(struct qp_thread *thread)
{
	if (thread->chunk)
		write_anchor(thread);
	if (thread->has_fibers)
		qp_stream_write_now(thread, QP_PACKED_FIBER, QP_NUMBERS(thread->told_fiber));
	if (thread->stack.id == thread->told_fiber)
		qp_slots_list_stack(thread);
}

void qp_stream_prepare(struct qp_thread *thread, size_t room)
{
	qp_stream_read_clock(thread);
	if (thread->route != QP_ROUTE_EVENTS && thread->cursor + room > thread->limit)
		qp_chunks_make_room(thread, room);
}

void qp_stream_record(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		      size_t count)
{
	qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM);
	qp_stream_write_now(thread, kind, numbers, count);
	qp_stream_commit(thread);
}

void qp_stream_note(struct qp_thread *thread, enum qp_packed_note note)
{
	if (!thread->is_recording || thread->notes_made & 1U << note)
		return;
	thread->notes_made |= 1U << note;
	qp_stream_record(thread, QP_PACKED_NOTE, QP_NUMBERS(note));
}

void qp_stream_restate(struct qp_thread *thread)
{
	qp_stream_prepare(thread, qp_slots_stack_room(thread) + 2 * QP_PACKED_RECORD_ROOM);
	qp_stream_write_context(thread);
	qp_stream_commit(thread);
	qp_slots_tell_stack(thread);
}

void qp_stream_flush(struct qp_thread *thread)
{
	if (thread->chunk)
		qp_chunks_update_name(thread);
	else if (thread->provider)
		qp_events_describe_thread(thread);
	qp_stream_record(thread, QP_PACKED_SKIP, QP_NUMBERS(0));
	qp_chunks_seal(thread);
}

void qp_stream_recover(struct qp_thread *thread)
{
	struct qp_stack *stack = &thread->stack;
	stack->hidden = stack->signal_frames = 0;
	for (const struct qp_frame *frame = stack->top; frame > stack->frames; frame--) {
		stack->hidden += !!(frame->flags & QP_FRAME_HIDDEN);
		stack->signal_frames += !!(frame->flags & QP_FRAME_ON_SIGNAL_STACK);
	}
	qp_slots_forget(thread);
	if (!thread->is_recording)
		return;
	if (thread->chunk)
		thread->cursor =
			thread->base + QP_MIN(*thread->used, thread->cursor - thread->base);
	else
		qp_stream_use_scratch(thread);
	/* The interrupted event has a time, and the handler's events come after it. */
	thread->replayed_ticks = QP_MAX(thread->last, 1);
	thread->deadline = 0;
	qp_stream_restate(thread);
	thread->replayed_ticks = 0;
}
