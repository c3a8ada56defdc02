/* The writer for QPROF_FILE. */
#include "runtime/hooks/writers/file_writer.h"

#include <string.h>

#include "runtime/hooks/process/file.h"
#include "runtime/hooks/writers/chunks.h"
#include "runtime/hooks/writers/slots.h"
#include "tracepoints/packed/fold.h"

/* A chunk is begun anew unless folding frees this much of it. */
#define WORTH_FOLDING 4096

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
		QP_STORE(*thread->used, thread->folded);
		thread->cursor = mempcpy(start, fold->output, size);
		qp_chunks_commit(thread);
	}
	thread->folded = (uint32_t)(thread->cursor - thread->base);
	qp_unmap(fold, sizeof(*fold));
}

/* Folds and checksums what the open chunk holds so far. */
static void seal(struct qp_thread *thread)
{
	if (!thread->chunk)
		return;
	uint64_t mask = qp_signals_block();
	fold(thread);
	qp_file_seal_chunk(thread->chunk);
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
	seal(thread);
	thread->chunk->header.flags |= flags;
	qp_file_close_chunk(thread->chunk, thread->chunk_size);
}

static void make_room(struct qp_thread *thread, size_t room)
{
	if (thread->is_in_gap) {
		qp_chunks_make_room_in_gap(thread, room);
		return;
	}
	if (thread->chunk && thread->settings->min_duration_ns) {
		seal(thread);
		if (thread->cursor + room + WORTH_FOLDING <= thread->limit)
			return;
	}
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
	.flush = seal,
	.take_chunk = take_chunk,
	.close_chunk = close_chunk,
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
	if (thread->copy)
		qp_file_seal_chunk(thread->copy);
}

void qp_file_writer_close_copy(struct qp_thread *thread)
{
	if (!thread->copy)
		return;
	qp_file_seal_chunk(thread->copy);
	qp_file_close_chunk(thread->copy, QP_ARENA_CHUNK_SIZE);
	thread->copy = NULL;
}
