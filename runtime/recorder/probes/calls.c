#include "runtime/recorder/probes/calls.h"

#include "runtime/recorder/perf/registers.h"

#define KERNEL_DEPTH_LIMIT 64 /* MAX_URETPROBE_DEPTH */

struct open_call {
	const struct qp_probe *probe;
	uint64_t stack_pointer, return_address;
};

struct thread {
	pid_t tid, pid;
	GArray *calls;     /* of struct open_call, outermost first */
	GArray *backtrace; /* of struct qp_unwound_frame, for an entry at this stack pointer: */
	uint64_t backtrace_stack_pointer;
};

static void destroy_thread(void *data)
{
	struct thread *thread = data;
	g_array_unref(thread->calls);
	g_array_unref(thread->backtrace);
	g_free(thread);
}

void qp_probed_calls_init(struct qp_probed_calls *calls, struct qp_address_spaces *spaces)
{
	calls->spaces = spaces;
	calls->threads = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, destroy_thread);
	qp_stack_writer_init(&calls->writer, QP_BATCH_PROBES);
}

void qp_probed_calls_deinit(struct qp_probed_calls *calls)
{
	qp_stack_writer_deinit(&calls->writer);
	g_hash_table_unref(calls->threads);
}

static struct thread *thread_of(struct qp_probed_calls *calls, const struct qp_perf_record *record)
{
	struct thread *thread = g_hash_table_lookup(calls->threads, &record->tid);
	if (thread)
		return thread;
	thread = g_new(struct thread, 1);
	*thread = (struct thread){ record->tid, record->pid,
				   g_array_new(false, false, sizeof(struct open_call)),
				   g_array_new(false, false, sizeof(struct qp_unwound_frame)), 0 };
	g_hash_table_insert(calls->threads, &thread->tid, thread);
	return thread;
}

static const struct open_call *call_at(const struct thread *thread, guint depth)
{
	return &g_array_index(thread->calls, struct open_call, depth - 1);
}

struct restoration {
	const struct thread *thread;
	const struct qp_address_space *space;
};

/* The first probed call that a frame was entered with has the frame's true return address. */
static uint64_t restore_return(void *data, uint64_t callers_stack_pointer, uint64_t address)
{
	const struct restoration *restoration = data;
	if (qp_address_space_find(restoration->space, address))
		return address;
	for (guint depth = 1; depth <= restoration->thread->calls->len; depth++)
		if (call_at(restoration->thread, depth)->stack_pointer + QP_RETURN_POPS ==
		    callers_stack_pointer)
			return call_at(restoration->thread, depth)->return_address;
	return address;
}

void qp_probed_calls_backtrace(struct qp_probed_calls *calls, const struct qp_probe_hit *hit)
{
	struct thread *thread = thread_of(calls, hit->record);
	struct restoration restoration = { thread,
					   qp_address_spaces_get(calls->spaces, thread->pid) };
	struct qp_thread_snapshot snapshot;
	if (!qp_thread_snapshot_of(hit->record, &snapshot))
		return;
	snapshot.pc = hit->address;
	snapshot.restore_return = restore_return;
	snapshot.data = &restoration;
	qp_unwind(restoration.space, &snapshot, &calls->unwound);
	g_array_set_size(thread->backtrace, 0);
	g_array_append_vals(thread->backtrace, calls->unwound.frames, calls->unwound.depth);
	thread->backtrace_stack_pointer = hit->stack_pointer;
}

static void unwind_to(struct qp_probed_calls *calls, struct thread *thread, guint depth,
		      const struct qp_perf_record *record)
{
	if (depth < thread->calls->len)
		QP_BATCH_ADD(&calls->writer.batch, record, QP_ENTRY_UNWIND, NULL, thread->pid,
			     thread->tid, thread->calls->len - depth);
	g_array_set_size(thread->calls, depth);
}

static uint64_t add_function(struct qp_probed_calls *calls, const struct qp_probe_hit *hit)
{
	const struct qp_probe *probe = hit->probe;
	struct qp_unwound_frame frame = { probe->file, hit->address - probe->offset, probe->offset,
					  probe->offset };
	return qp_stack_writer_add(&calls->writer, hit->record, &frame, 1);
}

/* How many of the open calls are still on the stack; a longjmp left the others. */
static guint count_alive(struct qp_probed_calls *calls, const struct thread *thread,
			 const struct qp_probe_hit *hit)
{
	/* A probed function that jumps here leaves its frame, and the kernel's return address. */
	bool is_tail_call = !qp_address_space_find(
		qp_address_spaces_get(calls->spaces, thread->pid), hit->return_address);
	guint depth = thread->calls->len;
	while (depth && call_at(thread, depth)->stack_pointer + is_tail_call <= hit->stack_pointer)
		depth--;
	return depth;
}

void qp_probed_calls_enter(struct qp_probed_calls *calls, const struct qp_probe_hit *hit)
{
	struct thread *thread = thread_of(calls, hit->record);
	unwind_to(calls, thread, count_alive(calls, thread, hit), hit->record);
	struct open_call call = { hit->probe, hit->stack_pointer, hit->return_address };
	g_array_append_val(thread->calls, call);
	if (thread->calls->len > KERNEL_DEPTH_LIMIT && !calls->warned_of_depth) {
		calls->warned_of_depth = true;
		qp_warn("the kernel reports the returns of only %d nested probed calls; deeper "
			"ones are incomplete",
			KERNEL_DEPTH_LIMIT);
	}

	qp_code_file_name(hit->probe->file, hit->probe->offset, hit->probe->name);
	uint64_t frame =
		thread->backtrace->len && thread->backtrace_stack_pointer == hit->stack_pointer
			? qp_stack_writer_add(&calls->writer, hit->record,
					      (void *)thread->backtrace->data,
					      thread->backtrace->len)
			: add_function(calls, hit);
	g_array_set_size(thread->backtrace, 0);
	QP_BATCH_ADD(&calls->writer.batch, hit->record, QP_ENTRY_ENTER, NULL, thread->pid,
		     thread->tid, frame);
}

void qp_probed_calls_exit(struct qp_probed_calls *calls, const struct qp_probe_hit *hit)
{
	struct thread *thread = thread_of(calls, hit->record);
	uint64_t entered_at = hit->stack_pointer - QP_RETURN_POPS;
	guint depth = thread->calls->len;
	while (depth && (call_at(thread, depth)->stack_pointer != entered_at ||
			 call_at(thread, depth)->probe != hit->probe))
		depth--;
	/* With no entry it began before a fork, a pause or a loss: before all that is open. */
	unwind_to(calls, thread, depth, hit->record);
	g_array_set_size(thread->calls, depth - (depth > 0));
	uint64_t frame = add_function(calls, hit);
	QP_BATCH_ADD(&calls->writer.batch, hit->record, QP_ENTRY_EXIT, NULL, thread->pid,
		     thread->tid, frame);
}

void qp_probed_calls_end_thread(struct qp_probed_calls *calls, const struct qp_perf_record *record)
{
	if (g_hash_table_remove(calls->threads, &record->tid))
		QP_BATCH_ADD(&calls->writer.batch, record, QP_ENTRY_STOP, NULL, record->pid,
			     record->tid);
}

void qp_probed_calls_interrupt(struct qp_probed_calls *calls, enum qp_entry_kind kind,
			       uint64_t time_ns)
{
	g_autoptr(GList) threads = g_hash_table_get_values(calls->threads);
	for (GList *item = threads; item; item = item->next) {
		struct thread *thread = item->data;
		qp_batch_add(
			&calls->writer.batch,
			&(struct qp_entry){ kind, 0, time_ns, { thread->pid, thread->tid }, NULL });
		qp_batch_emit_if_full(&calls->writer.batch);
		g_array_set_size(thread->calls, 0);
	}
}
