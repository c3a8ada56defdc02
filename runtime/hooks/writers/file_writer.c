/*
 * The writer for QPROF_FILE. It sizes and folds a thread's chunks, and has the file brought up to
 * date now and then, so that a file that is parted from its spool lacks little.
 */
#include "runtime/hooks/writers/file_writer.h"

#include <string.h>

#include "runtime/hooks/process/file.h"
#include "runtime/hooks/writers/chunks.h"
#include "runtime/hooks/writers/slots.h"
#include "tracepoints/packed/fold.h"

/* A chunk is begun anew unless folding frees this much of it. */
#define WORTH_FOLDING 4096
#define SAVING_INTERVAL_NS (100 * QP_MS)

/* The recorder folds what it drains; in a file that falls to the thread. */
static void fold(struct qp_thread *thread)
{
	if (!thread->settings->min_duration_ns)
		return;
	struct qp_fold *fold = qp_allocate(sizeof(*fold));
	uint8_t *start = thread->base + thread->folded;
	size_t size = fold ? qp_fold(fold, start, (size_t)(thread->cursor - start),
				     thread->settings->min_duration_ns, &thread->fold_rate)
			   : 0;
	if (size) {
		QP_STORE(thread->chunk->checked, 0);
		QP_STORE(*thread->used, thread->folded);
		thread->cursor = mempcpy(start, fold->output, size);
		qp_chunks_commit(thread);
	}
	thread->folded = (uint32_t)(thread->cursor - thread->base);
	qp_unmap(fold, sizeof(*fold));
}

static void flush(struct qp_thread *thread)
{
	if (!thread->chunk)
		return;
	uint64_t mask = qp_signals_block();
	fold(thread);
	qp_file_save_chunk(thread->chunk);
	qp_signals_restore(mask);
}

/* Chunks start small, for the thread that makes few calls. */
static struct qp_chunk *take_chunk(struct qp_thread *thread, size_t room, uint32_t *index)
{
	*index = 0;
	size_t least =
		sizeof(struct qp_chunk) + qp_slots_context_room(thread) + room + 2 * QP_CHUNK_SLACK;
	size_t usual = thread->settings->min_duration_ns && thread->position
			       ? QP_MAX_CHUNK_SIZE
			       : QP_MIN(thread->position, QP_MAX_CHUNK_SIZE);
	return qp_file_take_chunk(QP_MAX(least, usual));
}

static void close_chunk(struct qp_thread *thread, uint32_t flags)
{
	fold(thread);
	thread->chunk->header.flags |= flags;
	qp_file_close_chunk(thread->chunk);
}

/* A real-time thread writes to the file no more often than it must. */
static void save_if_due(struct qp_thread *thread)
{
	uint64_t now_ns = qp_encoder_now_ns(thread);
	if (now_ns < thread->saved_ns + SAVING_INTERVAL_NS)
		return;
	thread->saved_ns = now_ns;
	if (!qp_is_real_time())
		qp_file_save_chunk(thread->chunk);
}

/* The limit is lowered for a chunk that is merely old. */
static bool make_room_in_chunk(struct qp_thread *thread, size_t room)
{
	uint64_t mask = qp_signals_block();
	thread->limit = qp_chunks_limit(thread);
	bool fits = thread->cursor + room <= thread->limit;
	if (!fits && thread->settings->min_duration_ns) {
		fold(thread);
		fits = thread->cursor + room + WORTH_FOLDING <= thread->limit;
	}
	if (fits)
		save_if_due(thread);
	qp_signals_restore(mask);
	return fits;
}

static void make_room(struct qp_thread *thread, size_t room)
{
	if (thread->is_in_gap) {
		qp_chunks_make_room_in_gap(thread, room);
		return;
	}
	if (thread->chunk && make_room_in_chunk(thread, room))
		return;
	if (!qp_chunks_begin_next(thread, room))
		qp_chunks_begin_gap(thread);
}

const struct qp_writer qp_file_writer = {
	.route = QP_ROUTE_FILE,
	.enter = qp_chunks_enter,
	.exit = qp_chunks_exit,
	.annotate = qp_chunks_annotate,
	.define_module = qp_chunks_define_module,
	.define_symbol = qp_chunks_define_symbol,
	.count_loss = qp_file_count_loss,
	.make_room = make_room,
	.commit = qp_chunks_commit,
	.flush = flush,
	.take_chunk = take_chunk,
	.close_chunk = close_chunk,
	.max_chunk_age_ns = SAVING_INTERVAL_NS,
};

void qp_file_writer_begin_copy(struct qp_thread *thread)
{
	if (qp_process.control->own_route != QP_ROUTE_FILE)
		return;
	thread->copy = qp_file_take_chunk(QP_ARENA_CHUNK_SIZE);
	if (!thread->copy)
		return;
	thread->copy->header = thread->chunk->header;
	QP_STORE(thread->copy->magic, QP_CHUNK_MAGIC);
	qp_file_writer_update_copy(thread);
}

void qp_file_writer_update_copy(struct qp_thread *thread)
{
	if (!thread->copy)
		return;
	size_t used = (size_t)(thread->cursor - thread->base);
	size_t done = QP_MIN(thread->copy->used, used);
	memcpy(thread->copy->bytes + done, thread->base + done, used - done);
	QP_STORE(thread->copy->used, used);
}

void qp_file_writer_flush_copy(struct qp_thread *thread)
{
	if (!thread->copy)
		return;
	uint64_t mask = qp_signals_block();
	qp_file_save_chunk(thread->copy);
	qp_signals_restore(mask);
}

void qp_file_writer_close_copy(struct qp_thread *thread)
{
	if (!thread->copy)
		return;
	qp_file_close_chunk(thread->copy);
	thread->copy = NULL;
}

void qp_file_writer_count_loss_in_copy(uint64_t events)
{
	if (qp_process.control->own_route == QP_ROUTE_FILE)
		qp_file_count_loss(events);
}
