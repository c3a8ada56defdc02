#include "runtime/hooks/writers/encoder.h"

void qp_encode(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
	       size_t count, const char *text)
{
	thread->cursor = qp_packed_put_record(thread->cursor, kind, numbers, count, text);
}

void qp_encode_time(struct qp_thread *thread)
{
	if (thread->now != thread->last && thread->chunk)
		qp_encode(thread, QP_PACKED_SKIP, QP_NUMBERS(thread->now - thread->last), NULL);
	thread->last = thread->now;
}

void qp_encode_now(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		   size_t count)
{
	qp_encode_time(thread);
	qp_encode(thread, kind, numbers, count, NULL);
}

void qp_encode_enter(struct qp_thread *thread, uint32_t slot)
{
	uint64_t ticks = thread->now - thread->last;
	thread->cursor = qp_packed_put_enter(qp_packed_put_time(thread->cursor, ticks),
					     qp_packed_enter_code(slot), ticks % QP_PACKED_SHORT);
	thread->last = thread->now;
}

void qp_encode_exit(struct qp_thread *thread)
{
	uint64_t ticks = thread->now - thread->last;
	thread->cursor = qp_packed_put_exit(qp_packed_put_time(thread->cursor, ticks),
					    ticks % QP_PACKED_SHORT);
	thread->last = thread->now;
}

void qp_encoder_use_scratch(struct qp_thread *thread)
{
	thread->base = thread->cursor = thread->limit = thread->scratch;
	thread->slot_count = 0;
}

uint64_t qp_encoder_now_ns(const struct qp_thread *thread)
{
	return thread->anchor.ns +
	       qp_packed_ticks_to_ns(thread->now - thread->anchor_ticks, thread->anchor.rate);
}

void qp_encode_anchor(struct qp_thread *thread)
{
	qp_encode(thread, QP_PACKED_ANCHOR,
		  QP_NUMBERS(qp_encoder_now_ns(thread), thread->anchor.rate), NULL);
	thread->last = thread->now;
}

void qp_encode_excluded(struct qp_thread *thread)
{
	if (thread->excluded)
		qp_encode(thread, QP_PACKED_EXCLUDED, QP_NUMBERS(thread->excluded), NULL);
	thread->excluded = 0;
}
