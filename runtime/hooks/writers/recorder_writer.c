/*
 * The writer for a recorder, which drains the arena's chunks. If it falls far behind, an ordinary
 * thread waits for it a while. A real-time thread never does: it drops its events and counts them.
 */
#include "runtime/hooks/process/shared.h"
#include "runtime/hooks/writers/chunks.h"
#include "runtime/hooks/writers/file_writer.h"

#define MAX_WAIT_NS (2 * QP_SECOND)
/* A reader that starts late, or after a loss, waits no longer than this for a chunk's start. */
#define MAX_CHUNK_AGE_NS (100 * QP_MS)

static bool fits_in_chunk(const struct qp_thread *thread, size_t room)
{
	return thread->chunk && thread->cursor + room <= qp_chunks_limit(thread);
}

static struct qp_chunk *take_chunk(struct qp_thread *thread, size_t room, uint32_t *index)
{
	return qp_shared_take_chunk(!fits_in_chunk(thread, room), index);
}

static void open_chunk(struct qp_thread *thread)
{
	qp_file_writer_begin_copy(thread);
	qp_shared_open_chunk(thread->chunk_index);
}

static void close_chunk(struct qp_thread *thread, uint32_t flags)
{
	qp_file_writer_close_copy(thread);
	thread->chunk->header.flags |= flags;
	qp_shared_close_chunk(thread->chunk_index, (size_t)(thread->cursor - thread->base));
}

static void wait_for_chunk(struct qp_thread *thread, size_t room)
{
	uint64_t give_up_ns = qp_time_ns(CLOCK_MONOTONIC) + MAX_WAIT_NS;
	while (qp_shared_await_recorder() && !qp_chunks_end_gap(thread, room) &&
	       qp_time_ns(CLOCK_MONOTONIC) < give_up_ns)
		continue;
}

static void make_room(struct qp_thread *thread, size_t room)
{
	if (thread->is_in_gap) {
		qp_chunks_make_room_in_gap(thread, room);
		return;
	}
	/* With a copy, a new chunk means writing to the QPROF_FILE, which an old one is not worth.
	 */
	bool keeps_chunk = thread->copy && fits_in_chunk(thread, room) && qp_is_real_time();
	if (!keeps_chunk && qp_chunks_begin_next(thread, room))
		return;
	if (fits_in_chunk(thread, room)) {
		thread->limit = qp_chunks_limit(thread);
		return;
	}
	qp_chunks_begin_gap(thread);
	if (!qp_is_real_time())
		wait_for_chunk(thread, room);
}

static void commit(struct qp_thread *thread)
{
	qp_chunks_commit(thread);
	qp_file_writer_update_copy(thread);
}

static void count_loss(uint64_t events)
{
	qp_shared_count_loss(events);
	qp_file_writer_count_loss_in_copy(events);
}

static void poll(struct qp_thread *thread)
{
	if (QP_UNLIKELY(!thread->is_recording))
		qp_shared_check_recorder();
}

const struct qp_writer qp_recorder_writer = {
	.route = QP_ROUTE_ARENA,
	.enter = qp_chunks_enter,
	.exit = qp_chunks_exit,
	.annotate = qp_chunks_annotate,
	.define_module = qp_chunks_define_module,
	.define_symbol = qp_chunks_define_symbol,
	.count_loss = count_loss,
	.make_room = make_room,
	.commit = commit,
	.flush = qp_file_writer_flush_copy,
	.poll = poll,
	.take_chunk = take_chunk,
	.open_chunk = open_chunk,
	.close_chunk = close_chunk,
	.max_chunk_age_ns = MAX_CHUNK_AGE_NS,
};
