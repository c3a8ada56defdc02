#include "runtime/hooks/writers/chunks.h"

#include <sched.h>
#include <string.h>
#include <sys/prctl.h>

#include "runtime/hooks/entry/cost.h"
#include "runtime/hooks/process/file.h"
#include "runtime/hooks/process/shared.h"
#include "runtime/hooks/writers/self_source.h"
#include "runtime/hooks/writers/slots.h"
#include "runtime/hooks/writers/stream.h"
#include "tracepoints/packed/fold.h"

#define MAX_WAIT_NS (2 * QP_SECOND)
#define RETRY_NS (5 * QP_MS)
/* A chunk is begun anew unless folding frees this much of it. */
#define WORTH_FOLDING 4096

uint32_t qp_chunks_flags(const struct qp_thread *thread)
{
	return (thread->is_self_source ? QP_BATCH_SELF_SOURCE : 0) |
	       (*qp_own_name ? QP_BATCH_OWN_NAME : 0);
}

void qp_chunks_read_name(char name[static QP_THREAD_NAME_SIZE])
{
	if (*qp_own_name)
		memcpy(name, qp_own_name, QP_THREAD_NAME_SIZE);
	else
		prctl(PR_GET_NAME, name);
}

void qp_chunks_update_name(struct qp_thread *thread)
{
	qp_chunks_read_name(thread->chunk->header.name);
	thread->chunk->header.flags |= qp_chunks_flags(thread);
}

void qp_chunks_update_copy(struct qp_thread *thread)
{
	size_t used = (size_t)(thread->cursor - thread->base),
	       done = QP_MIN(thread->copy->used, used);
	memcpy(thread->copy->bytes + done, thread->base + done, used - done);
	QP_STORE(thread->copy->used, used);
}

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
		qp_stream_commit(thread);
	}
	thread->folded = (uint32_t)(thread->cursor - thread->base);
	qp_unmap(fold, sizeof(*fold));
}

void qp_chunks_seal(struct qp_thread *thread)
{
	if (thread->copy)
		qp_file_seal_chunk(thread->copy);
	if (!thread->chunk || thread->route != QP_ROUTE_FILE)
		return;
	uint64_t mask = qp_signals_block();
	fold(thread);
	qp_file_seal_chunk(thread->chunk);
	qp_signals_restore(mask);
}

void qp_chunks_close(struct qp_thread *thread, uint32_t flags)
{
	struct qp_chunk *chunk = thread->chunk;
	if (!chunk)
		return;
	qp_chunks_update_name(thread);
	qp_stream_commit(thread);
	qp_chunks_seal(thread);
	chunk->header.flags |= flags;
	thread->position += (uint64_t)(thread->cursor - thread->base);
	if (thread->route == QP_ROUTE_ARENA)
		qp_shared_close_chunk(thread->chunk_index, (size_t)(thread->cursor - thread->base));
	else
		qp_unmap(chunk, thread->chunk_size);
	qp_unmap(thread->copy, QP_ARENA_CHUNK_SIZE);
	thread->chunk = thread->copy = NULL;
	qp_stream_use_scratch(thread);
}

static uint8_t *limit_of_chunk(const struct qp_thread *thread)
{
	return (uint8_t *)thread->chunk + thread->chunk_size - QP_STREAM_SLACK;
}

/* The thread's own limit is lower once its chunk is old. */
static bool fits_in_chunk(const struct qp_thread *thread, size_t room)
{
	return thread->chunk && thread->cursor + room <= limit_of_chunk(thread);
}

/* A file's chunks start small, for the thread that makes few calls. */
static struct qp_chunk *take(struct qp_thread *thread, size_t room, uint32_t *index)
{
	if (thread->route == QP_ROUTE_ARENA)
		return qp_shared_take_chunk(!fits_in_chunk(thread, room), index);
	size_t least =
		sizeof(struct qp_chunk) + qp_slots_stack_room(thread) + room + 2 * QP_STREAM_SLACK;
	size_t usual = thread->settings->min_duration_ns && thread->position
			       ? QP_MAX_CHUNK_SIZE
			       : QP_MIN(thread->position, QP_MAX_CHUNK_SIZE);
	return qp_file_take_chunk(QP_MAX(least, usual));
}

/* QPROF_FILE goes on while a recorder is attached. */
static void begin_copy(struct qp_thread *thread)
{
	if (thread->route != QP_ROUTE_ARENA || qp_process.control->own_route != QP_ROUTE_FILE)
		return;
	thread->copy = qp_file_take_chunk(QP_ARENA_CHUNK_SIZE);
	if (!thread->copy)
		return;
	thread->copy->header = thread->chunk->header;
	QP_STORE(thread->copy->magic, QP_CHUNK_MAGIC);
}

static void begin(struct qp_thread *thread, struct qp_chunk *chunk, uint32_t index, int cpu)
{
	thread->chunk = chunk;
	thread->chunk_index = index;
	thread->chunk_size = thread->route == QP_ROUTE_ARENA ? QP_ARENA_CHUNK_SIZE : chunk->size;
	thread->base = thread->cursor = chunk->bytes;
	thread->limit = limit_of_chunk(thread);
	thread->used = &chunk->used;
	thread->folded = 0;
	chunk->session = thread->session;
	chunk->header = (struct qp_batch_header){
		.stream = thread->stream,
		.position = thread->position,
		.time_ns = qp_stream_now_ns(thread),
		.pid_ns = thread->origin.pid_ns,
		.pid = thread->origin.pid,
		.tid = thread->origin.tid,
		.cpu = cpu,
	};
	qp_chunks_update_name(thread);
	begin_copy(thread);
	QP_STORE(chunk->magic, QP_CHUNK_MAGIC);

	qp_slots_undefine(thread);
	qp_stream_write_context(thread);
	qp_stream_write(thread, QP_PACKED_CLOCK, QP_NUMBERS(thread->clock->kind, qp_cost_ps()),
			NULL);
	qp_stream_commit(thread);
	if (thread->route == QP_ROUTE_ARENA)
		qp_shared_open_chunk(index);
}

/* Signals are blocked, since a handler might never return to finish this. */
static bool try_next(struct qp_thread *thread, size_t room)
{
	/* A thread changes CPU in a system call, seldom between reading the clock and this. */
	int cpu = thread->replayed_ticks ? -1 : sched_getcpu();
	uint64_t mask = qp_signals_block();
	uint32_t index = 0;
	struct qp_chunk *chunk = take(thread, room, &index);
	if (chunk) {
		qp_chunks_close(thread, 0);
		begin(thread, chunk, index, cpu);
	}
	qp_signals_restore(mask);
	return chunk;
}

/* Said before any wait, so that the wait shows as unknown and not as the function's own. */
static void begin_gap(struct qp_thread *thread)
{
	uint64_t mask = qp_signals_block();
	qp_stream_write_now(thread, QP_PACKED_GAP, NULL, 0);
	qp_chunks_close(thread, 0);
	thread->is_in_gap = true;
	thread->intact = qp_stack_depth(&thread->stack);
	qp_signals_restore(mask);
}

static bool try_ending_gap(struct qp_thread *thread, size_t room)
{
	qp_self_source_restart(thread);
	qp_stream_read_clock(thread);
	qp_stream_use_scratch(thread);
	thread->retry_at = thread->now + qp_clock_ticks_in(thread->clock, RETRY_NS);
	thread->is_in_gap = !try_next(thread, room);
	return !thread->is_in_gap;
}

static void wait_for_chunk(struct qp_thread *thread, size_t room)
{
	uint64_t give_up_ns = qp_time_ns(CLOCK_MONOTONIC) + MAX_WAIT_NS;
	while (thread->route == QP_ROUTE_ARENA && qp_shared_await_recorder() &&
	       !try_ending_gap(thread, room) && qp_time_ns(CLOCK_MONOTONIC) < give_up_ns)
		continue;
}

void qp_chunks_make_room(struct qp_thread *thread, size_t room)
{
	if (thread->is_in_gap) {
		qp_stream_use_scratch(thread);
		if (thread->now < thread->retry_at || !try_ending_gap(thread, room))
			return;
		/* The names of calls that began in the gap. They may use up the room. */
		qp_slots_tell_stack(thread);
		qp_stream_prepare(thread, room);
		return;
	}
	if (thread->chunk && thread->route == QP_ROUTE_FILE && thread->settings->min_duration_ns) {
		qp_chunks_seal(thread);
		if (thread->cursor + room + WORTH_FOLDING <= thread->limit)
			return;
	}
	if (try_next(thread, room))
		return;
	if (thread->route == QP_ROUTE_ARENA && fits_in_chunk(thread, room)) {
		thread->limit = limit_of_chunk(thread);
		return;
	}
	begin_gap(thread);
	wait_for_chunk(thread, room);
}
