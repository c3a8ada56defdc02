#include "runtime/recorder/collector/traced_process.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/numbers.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/collector/arenas.h"
#include "runtime/recorder/processes.h"

#define CHUNK_ROOM (QP_ARENA_CHUNK_SIZE - sizeof(struct qp_chunk))
#define MAPPING_STEP 64

struct progress {
	uint32_t sent;
	uint64_t rate;
};

struct qp_traced_process {
	int fd;
	struct qp_control *control; /* and the chunks after it */
	uint32_t capacity, mapped;  /* in chunks */
	GArray *progress;           /* for each mapped chunk */
	pid_t attached_pid;
	uint32_t session;
	bool has_calls, is_over, is_replaced;
	bool is_alive;     /* as the present drain began */
	uint64_t began_ns; /* of that drain */
	uint32_t pause_count, unjudged_modules;
	uint32_t requests; /* for verdicts, that came since the previous drain */
	uint64_t drained_ns, lost_events, slow_calls, late_calls;
	GArray *first_threads; /* of struct qp_batch_header, from an attach to the first drain */
};

static size_t size_with(uint32_t chunks)
{
	return QP_ARENA_CONTROL_SIZE + chunks * QP_ARENA_CHUNK_SIZE;
}

static bool take_over(int fd, struct qp_control *control, GError **error)
{
	if (control == MAP_FAILED)
		return qp_fail(error, "its shared memory cannot be mapped: %s", g_strerror(errno));
	if (QP_LOAD(control->magic) != QP_ARENA_MAGIC)
		return qp_fail(error, "its shared memory is not set up, or is damaged; try again");
	if (control->version != QP_ARENA_VERSION)
		return qp_fail(error,
			       "its libqprof.so is of another release; use that release's qprof");
	if (!qp_arena_lock(fd, QP_LOCK_RECORDER))
		return qp_fail(
			error,
			"it is already being recorded by another qprof; stop that one first");
	QP_STORE(control->recorder_has_lock, true);
	return true;
}

struct qp_traced_process *qp_traced_process_create(int fd, GError **error)
{
	struct qp_control *control =
		mmap(NULL, QP_ARENA_CONTROL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (!take_over(fd, control, error)) {
		if (control != MAP_FAILED)
			munmap(control, QP_ARENA_CONTROL_SIZE);
		close(fd);
		return NULL;
	}
	/* A child of the recorder must not keep the lock alive. */
	madvise(control, QP_ARENA_CONTROL_SIZE, MADV_DONTFORK);
	size_t chunks = (lseek(fd, 0, SEEK_END) - QP_ARENA_CONTROL_SIZE) / QP_ARENA_CHUNK_SIZE;
	struct qp_traced_process *process = g_new(struct qp_traced_process, 1);
	*process = (struct qp_traced_process){
		.fd = fd,
		.control = control,
		.capacity = MIN(chunks, QP_ARENA_MAX_CHUNKS),
		.progress = g_array_new(FALSE, TRUE, sizeof(struct progress)),
		.first_threads = g_array_new(FALSE, FALSE, sizeof(struct qp_batch_header)),
		.session = QP_LOAD(control->session),
	};
	return process;
}

void qp_traced_process_destroy(struct qp_traced_process *process)
{
	qp_arena_release(process->fd, process->control, process->capacity);
	munmap(process->control, size_with(process->mapped));
	close(process->fd);
	g_array_unref(process->progress);
	g_array_unref(process->first_threads);
	g_free(process);
}

struct qp_control *qp_traced_process_control(struct qp_traced_process *process)
{
	return process->control;
}

pid_t qp_traced_process_pid(const struct qp_traced_process *process)
{
	pid_t pid = process->attached_pid ? process->attached_pid
					  : QP_LOAD(process->control->process.pid);
	return qp_arenas_is_of(process->fd, pid) ? pid : 0;
}

bool qp_traced_process_is_alive(const struct qp_traced_process *process)
{
	return !process->is_replaced && qp_arena_is_locked(process->fd, QP_LOCK_PROCESS);
}

bool qp_traced_process_give_way(struct qp_traced_process *process,
				const struct qp_traced_process *next)
{
	const struct qp_process_block *own = &process->control->process;
	if (own->pid != next->control->process.pid || own->pid_ns != next->control->process.pid_ns)
		return false;
	/* A child that it forked just before may still hold its lock. */
	process->is_replaced |= QP_LOAD(own->state) == QP_PROCESS_REPLACED;
	return true;
}

bool qp_traced_process_lacks_verdicts(struct qp_traced_process *process)
{
	process->requests = QP_LOAD(process->control->unjudged_modules) - process->unjudged_modules;
	process->unjudged_modules += process->requests;
	if (!process->requests)
		return false;
	QP_SWAP_IF(process->control->verdict_wait, QP_VERDICTS_AWAITED, QP_VERDICTS_UNDER_WAY);
	return true;
}

bool qp_traced_process_note_answer(struct qp_traced_process *process)
{
	bool is_awaited = QP_LOAD(process->control->verdict_wait) == QP_VERDICTS_UNDER_WAY;
	QP_STORE(process->control->answered_modules, process->unjudged_modules);
	return is_awaited && process->requests == 1;
}

/* The ids of /proc are of no use for a process in another PID namespace. */
static void list_first_threads(struct qp_traced_process *process, pid_t pid)
{
	if (process->control->process.pid != pid)
		return;
	g_autoptr(GArray) threads = qp_list_live_threads(pid);
	struct qp_batch_header header = {
		.time_ns = qp_now_ns(),
		.pid_ns = process->control->process.pid_ns,
		.pid = pid,
		.cpu = -1,
		.flags = QP_BATCH_BEGINS_CHUNK | QP_BATCH_LAST,
	};
	QP_FOR_EACH_VALUE(const pid_t, tid, threads) {
		header.tid = *tid;
		header.stream = header.time_ns + (uint64_t)header.tid;
		g_array_append_val(process->first_threads, header);
	}
}

/* A call that was open at the attach counts from then, not from its thread's first event. */
static void send_first_threads(struct qp_traced_process *process, struct qp_emitter *emitter)
{
	for (guint i = 0; i < process->first_threads->len; i++) {
		const struct qp_batch_header *header =
			&g_array_index(process->first_threads, struct qp_batch_header, i);
		uint8_t bytes[2 * QP_PACKED_RECORD_ROOM];
		uint8_t *end = qp_packed_put_record(bytes, QP_PACKED_ANCHOR,
						    QP_NUMBERS(header->time_ns), NULL);
		end = qp_packed_put_record(end, QP_PACKED_STACK, NULL, 0, NULL);
		qp_emitter_batch(emitter, header, bytes, (size_t)(end - bytes), 0, NULL);
	}
	g_array_set_size(process->first_threads, 0);
}

void qp_traced_process_set_pid(struct qp_traced_process *process, pid_t pid)
{
	process->attached_pid = pid;
}

void qp_traced_process_begin_session(struct qp_traced_process *process, bool paused)
{
	struct qp_control *control = process->control;
	if (!paused)
		list_first_threads(process, process->attached_pid);
	process->lost_events = QP_LOAD(control->process.lost_events);
	process->slow_calls = QP_LOAD(control->slow_calls);
	process->late_calls = QP_LOAD(control->late_calls);
	process->pause_count = QP_LOAD(control->pause_count);
	process->session = QP_ADD(control->session_count, 1);
	QP_STORE(control->has_calls, false);
	QP_STORE(control->heartbeat_ns, qp_now_ns());
	QP_STORE(control->session, process->session);
	qp_control_set_paused(control, paused, qp_now_ns());
}

void qp_traced_process_end_session(struct qp_traced_process *process)
{
	process->is_over = true;
	QP_STORE(process->control->session, 0);
	qp_control_set_paused(process->control, false, qp_now_ns());
}

static struct qp_chunk *chunk_at(const struct qp_traced_process *process, uint32_t index)
{
	return (void *)((char *)process->control + size_with(index));
}

/* Returns how many chunks can be looked at. */
static uint32_t map_chunks(struct qp_traced_process *process)
{
	uint32_t count = QP_LOAD(process->control->chunk_count);
	count = MIN(count, process->capacity);
	if (count <= process->mapped)
		return count;
	uint32_t wanted = MIN(count + MAPPING_STEP, process->capacity);
	void *moved = mremap(process->control, size_with(process->mapped), size_with(wanted),
			     MREMAP_MAYMOVE);
	if (moved == MAP_FAILED)
		return process->mapped;
	process->control = moved;
	process->mapped = wanted;
	g_array_set_size(process->progress, wanted);
	return count;
}

static int compare_chunks(const void *left, const void *right)
{
	const struct qp_ready_chunk *a = left, *b = right;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* Chunks that are taken during the search are left out, or one could come before its forerunner. */
static GArray *find_ready_chunks(struct qp_traced_process *process)
{
	GArray *chunks = g_array_new(FALSE, FALSE, sizeof(struct qp_ready_chunk));
	uint64_t next_sequence = QP_LOAD(process->control->sequence);
	uint32_t count = map_chunks(process);
	for (uint32_t index = 0; index < count; index++) {
		uint8_t state = QP_LOAD(process->control->chunk_states[index]);
		if (state != QP_CHUNK_OPEN && state != QP_CHUNK_CLOSED)
			continue;
		const struct qp_chunk *chunk = chunk_at(process, index);
		struct qp_ready_chunk ready = { process, index, state == QP_CHUNK_CLOSED,
						.sequence = QP_LOAD(chunk->sequence) };
		ready.stream = QP_LOAD(chunk->header.stream);
		if (ready.sequence < next_sequence)
			g_array_append_val(chunks, ready);
	}
	g_array_sort(chunks, compare_chunks);
	return chunks;
}

static struct qp_batch_header copy_header(const struct qp_chunk *chunk)
{
	struct qp_batch_header header = chunk->header;
	__atomic_signal_fence(__ATOMIC_SEQ_CST); /* or the compiler might read the original again */
	header.name[sizeof(header.name) - 1] = '\0';
	return header;
}

static size_t send_new_bytes(struct qp_traced_process *process, struct qp_emitter *emitter,
			     uint32_t index, bool is_closed)
{
	const struct qp_chunk *chunk = chunk_at(process, index);
	struct progress *progress = &g_array_index(process->progress, struct progress, index);
	uint32_t used = QP_LOAD(chunk->used), sent = progress->sent;
	struct qp_batch_header header = copy_header(chunk);
	if (!is_closed)
		header.flags &= ~QP_BATCH_LAST;
	if (chunk->session != process->session || used > CHUNK_ROOM || used < sent ||
	    (used == sent && !(header.flags & QP_BATCH_LAST)))
		return 0;
	header.position += sent;
	if (sent) {
		header.time_ns = MAX(header.time_ns, process->drained_ns);
		header.cpu = -1;
	} else {
		header.flags |= QP_BATCH_BEGINS_CHUNK;
	}
	qp_emitter_batch(emitter, &header, chunk->bytes + sent, used - sent,
			 QP_LOAD(process->control->settings.min_duration_ns), &progress->rate);
	progress->sent = used;
	return used - sent;
}

size_t qp_ready_chunk_send(const struct qp_ready_chunk *chunk, struct qp_emitter *emitter)
{
	struct qp_traced_process *process = chunk->process;
	uint32_t index = chunk->index;
	bool is_closed = QP_LOAD(process->control->chunk_states[index]) == QP_CHUNK_CLOSED;
	size_t bytes = send_new_bytes(process, emitter, index, is_closed);
	if (is_closed) {
		g_array_index(process->progress, struct progress, index) = (struct progress){ 0 };
		QP_STORE(process->control->chunk_states[index], QP_CHUNK_FREE);
		QP_STORE(process->control->heartbeat_ns, qp_now_ns());
	}
	return bytes;
}

static uint64_t growth(uint64_t *seen, uint64_t now)
{
	uint64_t more = now - MIN(now, *seen);
	*seen = now;
	return more;
}

/* Threads that sleep cannot say that the recording paused or ended, so the recorder does. */
static void settle_state(struct qp_traced_process *process, struct qp_process_block *block,
			 bool is_alive, uint64_t now_ns)
{
	const struct qp_control *control = process->control;
	uint32_t pause_count = QP_LOAD(control->pause_count);
	if (!is_alive && block->state != QP_PROCESS_RUNNING)
		return;
	block->time_ns = now_ns;
	block->state = is_alive ? QP_PROCESS_RUNNING : QP_PROCESS_DIED;
	if (is_alive && process->is_over) {
		block->state = QP_PROCESS_STOPPED;
	} else if (is_alive && pause_count != process->pause_count && QP_LOAD(control->paused)) {
		block->state = QP_PROCESS_STOPPED;
		block->time_ns = QP_LOAD(control->paused_ns);
	}
	process->pause_count = pause_count;
}

bool qp_traced_process_begin_drain(struct qp_traced_process *process, struct qp_emitter *emitter,
				   struct qp_collector_totals *totals, GArray *ready)
{
	process->began_ns = qp_now_ns();
	process->is_alive = qp_traced_process_is_alive(process);
	QP_STORE(process->control->heartbeat_ns, process->began_ns);
	/* A slow call is counted after its exit is written, so this drain includes it. */
	totals->slow_calls += growth(&process->slow_calls, QP_LOAD(process->control->slow_calls));
	totals->late_calls += growth(&process->late_calls, QP_LOAD(process->control->late_calls));
	send_first_threads(process, emitter);
	g_autoptr(GArray) chunks = find_ready_chunks(process);
	g_array_append_vals(ready, chunks->data, chunks->len);
	return process->is_alive;
}

void qp_traced_process_end_drain(struct qp_traced_process *process, struct qp_emitter *emitter,
				 struct qp_collector_totals *totals)
{
	uint64_t now_ns = process->began_ns;
	bool is_alive = process->is_alive;
	process->drained_ns = now_ns;
	if (!process->has_calls && QP_LOAD(process->control->has_calls)) {
		process->has_calls = true;
		totals->bytes++;
	}

	struct qp_process_block block = process->control->process;
	block.lost_events = growth(&process->lost_events, block.lost_events);
	settle_state(process, &block, is_alive, now_ns);
	int64_t waiting_events = QP_LOAD(process->control->waiting_events);
	if (!is_alive)
		block.lost_events += (uint64_t)MAX(waiting_events, 0);
	if (process->has_calls && (block.state != QP_PROCESS_RUNNING || block.lost_events))
		qp_emitter_process(emitter, &block);
	qp_pattern_set_merge(&totals->matched, &process->control->matched);
	if (!process->has_calls && (!is_alive || process->is_over))
		totals->pending_notes |= QP_LOAD(process->control->notes);
	totals->saw_pause |= QP_LOAD(process->control->paused) != 0;
	totals->lost_events += block.lost_events;
	totals->live_processes += is_alive && process->has_calls;
	totals->abrupt_ends += process->has_calls && block.state == QP_PROCESS_DIED;
}

void qp_traced_process_repeat(struct qp_traced_process *process, struct qp_emitter *emitter)
{
	for (uint32_t index = 0; index < process->mapped; index++) {
		uint32_t sent = g_array_index(process->progress, struct progress, index).sent;
		if (!sent)
			continue;
		uint64_t rate = 0;
		struct qp_batch_header header = copy_header(chunk_at(process, index));
		header.flags =
			(header.flags & ~QP_BATCH_LAST) | QP_BATCH_BEGINS_CHUNK | QP_BATCH_REPEATED;
		header.time_ns = process->drained_ns;
		header.cpu = -1;
		qp_emitter_batch(emitter, &header, chunk_at(process, index)->bytes, sent,
				 QP_LOAD(process->control->settings.min_duration_ns), &rate);
	}
}
