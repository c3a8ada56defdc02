#include "runtime/hooks/writers/chunks.h"

#include <string.h>

#include "runtime/hooks/writers/self_source.h"
#include "runtime/hooks/writers/slots.h"
#include "runtime/hooks/writers/timing.h"

#define RETRY_NS (5 * QP_MS)

void qp_chunks_commit(struct qp_thread *thread)
{
	if (thread->chunk)
		QP_STORE(*thread->used, (uint32_t)(thread->cursor - thread->base));
	else
		qp_encoder_use_scratch(thread);
}

/* Returns the function's slot, with the stream ready for an event that refers to it. */
static uint32_t begin_event(struct qp_thread *thread, uintptr_t function)
{
	qp_stream_emit_name(thread, function);
	qp_stream_prepare(thread, QP_SLOT_ROOM + QP_PACKED_RECORD_ROOM);
	return qp_slots_of(thread, function);
}

static void end_event(struct qp_thread *thread)
{
	qp_stream_commit(thread);
	if (!thread->chunk)
		thread->writer->count_loss(1);
}

void qp_chunks_enter(struct qp_thread *thread, uintptr_t function)
{
	qp_encode_enter(thread, begin_event(thread, function));
	end_event(thread);
}

void qp_chunks_exit(struct qp_thread *thread, uintptr_t function)
{
	if (qp_stack_is_empty(&thread->stack)) {
		uint32_t slot = begin_event(thread, function);
		qp_encode_now(thread, QP_PACKED_EXIT_UNSEEN, QP_NUMBERS(slot));
	} else {
		qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM);
		qp_encode_exit(thread);
	}
	end_event(thread);
}

static void put_tag(struct qp_thread *thread, const struct qp_action *action)
{
	const char *text = action->kind == QP_ACTION_TAG_TEXT ? action->text : NULL;
	qp_stream_prepare(thread, QP_SLOT_ROOM + QP_PACKED_RECORD_ROOM +
					  (text ? qp_packed_text_size(text) : 0));
	uint64_t numbers[] = { qp_slots_of(thread, action->function), (uint64_t)action->number };
	qp_encode_time(thread);
	qp_encode(thread, QP_PACKED_TAG, numbers, text ? 1 : 2, text);
	end_event(thread);
}

void qp_chunks_annotate(struct qp_thread *thread, const struct qp_action *action)
{
	if (action->kind == QP_ACTION_TAG_INT || action->kind == QP_ACTION_TAG_TEXT) {
		put_tag(thread, action);
		return;
	}
	bool is_mark = action->kind == QP_ACTION_MARK;
	uint64_t numbers[2] = { begin_event(thread, action->function) };
	memcpy(&numbers[1], &action->value, sizeof(action->value));
	qp_encode_now(thread, is_mark ? QP_PACKED_MARK : QP_PACKED_COUNTER, numbers,
		      is_mark ? 1 : 2);
	end_event(thread);
}

static bool define(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		   size_t count, const char *text)
{
	qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM + qp_packed_text_size(text));
	qp_encode(thread, kind, numbers, count, text);
	qp_stream_commit(thread);
	return thread->chunk;
}

bool qp_chunks_define_module(struct qp_thread *thread, const struct qp_module *module)
{
	return define(thread, QP_PACKED_MODULE, QP_NUMBERS(module->identity.key),
		      module->identity.description);
}

bool qp_chunks_define_symbol(struct qp_thread *thread, const struct qp_module *module,
			     uint64_t offset, const char *name)
{
	return define(thread, QP_PACKED_SYMBOL, QP_NUMBERS(module->identity.key, offset), name);
}

uint8_t *qp_chunks_limit(const struct qp_thread *thread)
{
	return (uint8_t *)thread->chunk + thread->chunk_size - QP_CHUNK_SLACK;
}

void qp_chunks_close(struct qp_thread *thread, uint32_t flags)
{
	if (!thread->chunk)
		return;
	qp_thread_update_name(thread);
	qp_stream_commit(thread);
	thread->writer->close_chunk(thread, flags);
	thread->position += (uint64_t)(thread->cursor - thread->base);
	thread->chunk = NULL;
	qp_encoder_use_scratch(thread);
}

static void begin(struct qp_thread *thread, struct qp_chunk *chunk, uint32_t index)
{
	thread->chunk = chunk;
	thread->chunk_index = index;
	/* Another process can write the arena's chunks, so their size is not read from there. */
	thread->chunk_size =
		thread->writer->route == QP_ROUTE_ARENA ? QP_ARENA_CHUNK_SIZE : chunk->size;
	thread->base = thread->cursor = chunk->bytes;
	thread->limit = qp_chunks_limit(thread);
	thread->used = &chunk->used;
	thread->folded = 0;
	chunk->session = thread->session;
	chunk->header = (struct qp_batch_header){
		.stream = thread->stream,
		.position = thread->position,
		.time_ns = qp_encoder_now_ns(thread),
		.pid_ns = thread->origin.pid_ns,
		.pid = thread->origin.pid,
		.tid = thread->origin.tid,
		.cpu = thread->replayed_ticks ? -1 : thread->event_cpu,
	};
	qp_thread_update_name(thread);
	QP_STORE(chunk->magic, QP_CHUNK_MAGIC);

	qp_known_undefine(thread);
	qp_slots_encode_context(thread);
	qp_encode(thread, QP_PACKED_CLOCK,
		  QP_NUMBERS(qp_process.clock.kind, qp_process.call_cost_ps,
			     qp_process.excluded_cost_ps),
		  NULL);
	qp_chunks_commit(thread);
	if (thread->writer->open_chunk)
		thread->writer->open_chunk(thread);
}

/* Signals are blocked, since a handler might never return to finish this. */
bool qp_chunks_begin_next(struct qp_thread *thread, size_t room)
{
	uint64_t mask = qp_signals_block();
	uint32_t index = 0;
	struct qp_chunk *chunk = thread->writer->take_chunk(thread, room, &index);
	if (chunk) {
		qp_chunks_close(thread, 0);
		begin(thread, chunk, index);
	}
	qp_signals_restore(mask);
	return chunk;
}

/* Said before any wait, so that the wait shows as unknown and not as the function's own. */
void qp_chunks_begin_gap(struct qp_thread *thread)
{
	uint64_t mask = qp_signals_block();
	qp_encode_now(thread, QP_PACKED_GAP, NULL, 0);
	qp_chunks_close(thread, 0);
	qp_encoder_use_scratch(thread);
	thread->is_in_gap = true;
	thread->intact = qp_stack_depth(&thread->stack);
	qp_signals_restore(mask);
}

bool qp_chunks_end_gap(struct qp_thread *thread, size_t room)
{
	qp_self_source_restart(thread);
	qp_timing_read_clock(thread);
	qp_timing_advance(thread);
	qp_encoder_use_scratch(thread);
	thread->retry_at = thread->now + qp_clock_ticks_in(&qp_process.clock, RETRY_NS);
	thread->is_in_gap = !qp_chunks_begin_next(thread, room);
	if (thread->is_in_gap)
		return false;
	qp_timing_encode_stall(thread);
	/* The names of calls that began in the gap, and the notes, may use up the room. */
	qp_stream_emit_open_names(thread);
	qp_stream_emit_notes(thread);
	qp_stream_prepare(thread, room);
	return true;
}

void qp_chunks_make_room_in_gap(struct qp_thread *thread, size_t room)
{
	qp_encoder_use_scratch(thread);
	if (thread->now >= thread->retry_at)
		qp_chunks_end_gap(thread, room);
}
