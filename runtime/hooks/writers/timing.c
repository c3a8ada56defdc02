#include "runtime/hooks/writers/timing.h"

#include "runtime/hooks/writers/encoder.h"
#include "runtime/hooks/writers/self_source.h"
#include "runtime/hooks/writers/writer.h"
#include "tracepoints/packed/parse.h"

/* The general way takes less than this with cold caches, and a record of it would cost as much. */
#define LEAST_STALL_NS (2 * QP_US)

void qp_timing_read_clock(struct qp_thread *thread)
{
	thread->event_ticks = qp_clock_read(&qp_process.clock);
	thread->event_cpu = qp_current_cpu();
}

void qp_timing_begin(struct qp_thread *thread)
{
	if (!thread->is_new)
		qp_timing_read_clock(thread);
	thread->is_new = false;
	thread->work_ticks = thread->event_ticks;
}

/* 0 if it is too little to mention. */
static uint64_t stall_ns_until(const struct qp_thread *thread, uint64_t ticks)
{
	uint64_t ns = qp_packed_ticks_to_ns(ticks - QP_MIN(thread->work_ticks, ticks),
					    qp_process.clock.rough_rate);
	return ns >= LEAST_STALL_NS || thread->sets_tag ? ns : 0;
}

/* The process's CPU time is no measure of one thread's work. */
bool qp_timing_has_stalled(struct qp_thread *thread)
{
	if (qp_process.clock.kind == QP_CLOCK_PROCESS_CPU ||
	    !stall_ns_until(thread, qp_clock_read(&qp_process.clock)))
		return false;
	qp_timing_read_clock(thread);
	return true;
}

void qp_timing_encode_stall(struct qp_thread *thread)
{
	uint64_t ns = stall_ns_until(thread, thread->now);
	if (ns && qp_process.clock.kind != QP_CLOCK_PROCESS_CPU)
		qp_encode_now(thread, QP_PACKED_STALL, QP_NUMBERS(ns));
	thread->work_ticks = QP_MAX(thread->work_ticks, thread->now);
}

static void renew_anchor(struct qp_thread *thread)
{
	thread->anchor = qp_clock_anchor(&qp_process.clock, &thread->calibration, thread->now);
	thread->anchor.ns += (uint64_t)qp_process_clock_offset_ns();
	thread->anchor_ticks = thread->now;
	thread->deadline = thread->now + thread->anchor.lifetime;
	qp_encode_anchor(thread);
	if (!thread->chunk)
		return;
	qp_thread_update_name(thread);
	uint64_t max_age_ns = thread->writer->max_chunk_age_ns;
	if (max_age_ns && thread->anchor.ns > thread->chunk->header.time_ns + max_age_ns)
		thread->limit = thread->base;
}

void qp_timing_advance(struct qp_thread *thread)
{
	qp_encode_excluded(thread);
	uint64_t now = thread->replayed_ticks ? thread->replayed_ticks : thread->event_ticks;
	/* Only a counter that differs between CPUs goes far back. */
	if (now < thread->last && !thread->replayed_ticks)
		thread->deadline = 0;
	else
		now = QP_MAX(now, QP_MAX(thread->last, thread->anchor_ticks));
	thread->now = now;

	struct qp_off_cpu wait;
	bool has_waited = thread->watches_cpu && !thread->replayed_ticks &&
			  now - thread->last >= thread->quick_ticks &&
			  qp_self_source_observe(thread, &wait);
	/* LTTng stamps its own events. */
	bool needs_anchors = thread->writer->route != QP_ROUTE_EVENTS;
	if (needs_anchors && thread->now >= thread->deadline)
		renew_anchor(thread);
	if (has_waited)
		qp_self_source_write(thread, &wait);
	if (thread->now != now)
		qp_timing_encode_stall(thread);
	if (!needs_anchors)
		thread->last = thread->now;
}
