#include "runtime/hooks/process/file.h"

#include <errno.h>
#include <string.h>

#include "runtime/hooks/file/join.h"
#include "runtime/hooks/file/output.h"
#include "runtime/hooks/file/run.h"
#include "runtime/hooks/file/slots.h"
#include "runtime/hooks/process/process.h"
#include "runtime/hooks/system/dynamic.h"

#define MAX_WAIT_NS (2 * QP_SECOND)

enum state {
	UNUSED,   /* there is no QPROF_FILE, or it was refused */
	OUTSIDE,  /* the next chunk joins */
	CHANGING, /* a thread is joining or leaving */
	JOINED,
};

static struct {
	enum state state;
	struct qp_file_process *process;
	uint64_t process_id;
	uint64_t uncounted_losses; /* from while it was not joined */
	int64_t waiting_events;    /* that the spool counts as lost for now */
	int threads_at_work, open_chunks;
	/* Once there is one, the chunks of the other threads are in a spool that was left. */
	long ending_thread;
	bool is_fork, has_instrumented_code, has_joined, has_waited, has_complained;
} file;

bool qp_file_prepare(const char *path)
{
	if (!qp_run_prepare(path))
		return false;
	file.state = OUTSIDE;
	qp_file_after_load();
	return true;
}

void qp_file_after_load(void)
{
	if (file.state == OUTSIDE && !file.has_instrumented_code)
		QP_STORE(file.has_instrumented_code, qp_process_has_instrumented_code());
}

/* The child shares its parent's lock, and so has joined if the parent had. */
void qp_file_forget_parent(void)
{
	if (file.state == CHANGING)
		file.state = OUTSIDE;
	file.process = NULL;
	file.process_id = file.uncounted_losses = 0;
	file.waiting_events = 0;
	file.threads_at_work = file.open_chunks = 0;
	file.ending_thread = 0;
	file.is_fork = true;
	qp_slots_forget_parent();
}

struct qp_process_block *qp_file_process(void)
{
	struct qp_file_process *process = QP_LOAD(file.process);
	return process ? &process->block : NULL;
}

void qp_file_count_loss(uint64_t events)
{
	QP_ADD(file.uncounted_losses, events);
	if (QP_LOAD(file.state) == JOINED)
		QP_ADD(qp_spool->header.file.lost_events,
		       __atomic_exchange_n(&file.uncounted_losses, 0, __ATOMIC_SEQ_CST));
}

void qp_file_add_waiting_event(void)
{
	if (QP_LOAD(file.state) != JOINED)
		return;
	QP_ADD(qp_spool->header.file.lost_events, 1);
	QP_ADD(file.waiting_events, 1);
}

/* Some may have begun to wait before the process joined, or in its parent. */
void qp_file_end_waiting_events(int64_t events)
{
	int64_t counted;
	do
		counted = QP_LOAD(file.waiting_events);
	while (!QP_SWAP_IF(file.waiting_events, counted, QP_MAX(counted - events, 0)));
	if (counted)
		QP_ADD(qp_spool->header.file.lost_events, -QP_MIN(counted, events));
}

static bool is_outlived(void)
{
	return QP_LOAD(file.ending_thread) && qp_syscall(SYS_gettid) != file.ending_thread;
}

/* While a thread is at work, the process does not leave. */
static bool begin_work(void)
{
	QP_ADD(file.threads_at_work, 1);
	if (__atomic_load_n(&file.state, __ATOMIC_SEQ_CST) == JOINED && !is_outlived())
		return true;
	QP_ADD(file.threads_at_work, -1);
	return false;
}

static void end_work(void)
{
	QP_ADD(file.threads_at_work, -1);
}

/* Any failure but a passing one is final, and lets the hooks go idle. */
static void try_joining(bool is_last_try)
{
	if (qp_is_sandboxed() || !QP_SWAP_IF(file.state, OUTSIDE, CHANGING))
		return;
	int error = qp_join();
	if (error && (error != -EAGAIN || is_last_try))
		qp_join_say_failure(error);
	file.has_joined |= !error;
	QP_STORE(file.state, !error ? JOINED : error == -EAGAIN ? OUTSIDE : UNUSED);
	qp_file_count_loss(0);
}

/* Only once does an ordinary thread wait for whoever is in the way. */
static bool join_and_begin_work(void)
{
	for (uint64_t give_up_ns = 0; !begin_work();) {
		if (is_outlived())
			return false;
		uint64_t now_ns = qp_time_ns(CLOCK_MONOTONIC);
		give_up_ns = give_up_ns ? give_up_ns : now_ns + MAX_WAIT_NS;
		try_joining(now_ns > give_up_ns);
		enum state state = QP_LOAD(file.state);
		if (state == JOINED)
			continue;
		if (now_ns > give_up_ns)
			QP_STORE(file.has_waited, true);
		if (state == UNUSED || QP_LOAD(file.has_waited) || qp_is_real_time())
			return false;
		qp_sleep(200 * QP_US);
	}
	return true;
}

static void complain(int error)
{
	if (qp_is_sandboxed()) {
		__atomic_fetch_or(&qp_spool->header.file.flags, QP_FILE_SANDBOX_FULL,
				  __ATOMIC_RELAXED);
		qp_process_note(QP_NOTE_SANDBOXED);
	} else if (QP_SWAP_IF(file.has_complained, false, true)) {
		bool is_full = error == -ENOSPC || error == -EDQUOT || error == -EFBIG;
		QP_SAY("cannot add to ", qp_output_path, ", so events are being lost: ",
		       is_full            ? "there is no room"
		       : error == -EEXIST ? "it now holds something else, and is not overwritten"
					  : "the program can no longer open or map it");
	}
}

static int ensure_process_block(void)
{
	if (QP_LOAD(file.process))
		return 0;
	size_t size = qp_slot_block_size(sizeof(*file.process));
	int error;
	struct qp_file_process *process = qp_slot_take(size, &error);
	if (!process)
		return error;
	/* After an exec that failed, the new block stands for the one that said "replaced". */
	QP_SWAP_IF(file.process_id, 0, qp_io_new_id());
	*process = (struct qp_file_process){ qp_process.control->process, .id = file.process_id };
	process->block.size = size;
	process->block.lost_events = 0;
	if (QP_SWAP_IF(file.process, NULL, process))
		QP_STORE(process->block.magic, QP_PROCESS_MAGIC);
	else
		qp_slot_free(process, size);
	return 0;
}

/* A chunk needs no place in the file if it can have one later, or must stay in the spool. */
static struct qp_chunk *take(size_t size, int *error)
{
	*error = ensure_process_block();
	struct qp_chunk *chunk = *error ? NULL : qp_slot_take(size, error);
	if (!chunk)
		return NULL;
	*chunk = (struct qp_chunk){ .size = size };
	*error = qp_output_place_chunk(chunk, file.process);
	if (!*error || *error == -EAGAIN || qp_is_sandboxed())
		return chunk;
	qp_slot_free(chunk, size);
	return NULL;
}

struct qp_chunk *qp_file_take_chunk(size_t size)
{
	if (!join_and_begin_work()) {
		if (QP_LOAD(file.state) == UNUSED &&
		    QP_SWAP_IF(qp_process.control->own_route, QP_ROUTE_FILE, QP_ROUTE_NONE))
			qp_process_announce();
		return NULL;
	}
	int error;
	struct qp_chunk *chunk = take(qp_slot_block_size(size), &error);
	if (chunk)
		QP_ADD(file.open_chunks, 1);
	else
		complain(error);
	end_work();
	return chunk;
}

/* What the checksum covers is also what the file has, so only the rest need be written. */
static int write_chunk(struct qp_chunk *chunk)
{
	uint32_t written = chunk->checked;
	QP_STORE(chunk->checked, 0);
	QP_STORE(chunk->checksum, qp_batch_checksum(&chunk->header, chunk->bytes, chunk->used));
	QP_STORE(chunk->checked, chunk->used);
	return qp_output_write_chunk(chunk, written);
}

void qp_file_save_chunk(struct qp_chunk *chunk)
{
	if (!begin_work())
		return;
	if (write_chunk(chunk) != 0)
		QP_STORE(chunk->checked, 0);
	end_work();
}

/* A chunk that cannot be written stays in the spool, and counts as open. */
void qp_file_close_chunk(struct qp_chunk *chunk)
{
	size_t size = chunk->size;
	if (!begin_work())
		return;
	if (write_chunk(chunk) == 0) {
		QP_STORE(chunk->magic, 0);
		qp_spool_save_names(chunk);
		qp_slot_free(chunk, size);
		QP_ADD(file.open_chunks, -1);
	} else {
		qp_slot_leave(chunk, size);
	}
	end_work();
}

/* A program such as man or su, which merely inherited the variables, leaves the file alone. */
static void prepare_for_confinement(bool is_sandbox)
{
	if (QP_LOAD(file.state) == UNUSED || qp_is_sandboxed())
		return;
	uint64_t mask = qp_signals_block();
	bool may_make_calls = QP_LOAD(file.has_instrumented_code) || file.has_joined;
	if (may_make_calls && join_and_begin_work()) {
		qp_output_reopen();
		qp_spool_descriptor();
		if (is_sandbox && ensure_process_block() == 0) {
			qp_output_write_process(file.process);
			qp_slots_prepare_for_sandbox();
		}
		end_work();
	}
	qp_signals_restore(mask);
}

void qp_file_before_losing_access(void)
{
	prepare_for_confinement(false);
}

void qp_file_before_sandbox(void)
{
	prepare_for_confinement(true);
}

/* The file calls a process running until it has all its chunks, which warns a reader. */
static void retire_process_block(void)
{
	struct qp_file_process *process = file.process;
	if (!process)
		return;
	QP_SWAP_IF(process->block.state, QP_PROCESS_RUNNING, QP_PROCESS_DIED);
	if (file.open_chunks || qp_output_write_process(process) != 0)
		return;
	QP_STORE(file.process, NULL);
	QP_STORE(process->block.magic, 0);
	qp_slot_free(process, process->block.size);
}

static void leave_spool(void)
{
	QP_STORE(file.waiting_events, 0);
	qp_slots_release();
	bool is_last = qp_spool_leave();
	if (is_last && qp_output_finish() == 0)
		qp_spool_remove();
	else
		qp_spool_unlock();
	qp_output_close();
	/* Like the chunks that are open, it is in a spool that this process has left. */
	QP_STORE(file.process, NULL);
}

static void wait_for_threads_at_work(void)
{
	uint64_t give_up_ns = qp_time_ns(CLOCK_MONOTONIC) + MAX_WAIT_NS;
	while (QP_LOAD(file.threads_at_work) > 0 && qp_time_ns(CLOCK_MONOTONIC) < give_up_ns)
		qp_sleep(100 * QP_US);
}

static bool was_never_started(void)
{
	return qp_process.environment.start_paused && QP_LOAD(qp_process.is_paused) &&
	       !qp_process.pause_count && file.has_instrumented_code && !file.has_joined &&
	       !file.is_fork;
}

void qp_file_leave(void)
{
	bool is_exec = qp_process.control->process.state == QP_PROCESS_REPLACED;
	if (QP_LOAD(file.state) == UNUSED || qp_is_sandboxed())
		return;
	uint64_t mask = qp_signals_block();
	if (QP_SWAP_IF(file.state, JOINED, CHANGING)) {
		wait_for_threads_at_work();
		retire_process_block();
		/* An exec may fail, and the process must then be able to go on. */
		bool stays = is_exec && (file.open_chunks || !qp_spool_can_be_opened());
		if (!stays)
			leave_spool();
		if (!is_exec)
			QP_STORE(file.ending_thread, qp_syscall(SYS_gettid));
		QP_STORE(file.state, stays ? JOINED : OUTSIDE);
	} else if (!is_exec && was_never_started()) {
		qp_join_never_started();
	}
	qp_signals_restore(mask);
}
