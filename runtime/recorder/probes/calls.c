#include "runtime/recorder/probes/calls.h"

#include "runtime/recorder/clock.h"
#include "runtime/recorder/filter.h"
#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/probes/fibers.h"
#include "tracepoints/pace.h"

#define KERNEL_DEPTH_LIMIT 64 /* MAX_URETPROBE_DEPTH */

struct open_call {
	const struct qp_probe *probe;
	uint64_t stack_pointer, return_address, bias;
	uint64_t slow_from_ns; /* an end after this is a trigger */
	bool is_written;       /* the filter did not leave it out */
	/* How many of the open calls, up to and with this one, are written, and have return probes.
	 */
	uint32_t written_depth, return_probes;
};

struct thread {
	pid_t tid, pid;
	GArray *calls;     /* of struct open_call, outermost first */
	GArray *backtrace; /* of struct qp_unwound_frame, for an entry at this stack pointer: */
	uint64_t backtrace_stack_pointer;
	const struct qp_probe_site
		*jump; /* the jump that it is about to make, at this stack pointer: */
	uint64_t jump_stack_pointer;
	/* Of the calls that were seen. A return further out is that of a call from before them. */
	uint64_t outermost_stack_pointer;
	bool was_written;
	uint64_t fiber, written_fiber; /* the stack that it runs on, and what the trace says */
	uint64_t switch_stack_pointer; /* where it last began to switch stacks */
	GHashTable *paces; /* of struct qp_pace, by probe; NULL until --late needs one */
};

static void destroy_thread(void *data)
{
	struct thread *thread = data;
	g_array_unref(thread->calls);
	g_array_unref(thread->backtrace);
	g_clear_pointer(&thread->paces, g_hash_table_unref);
	g_free(thread);
}

void qp_probed_calls_init(struct qp_probed_calls *calls, struct qp_address_spaces *spaces)
{
	calls->spaces = spaces;
	calls->threads = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, destroy_thread);
	calls->suspended_fibers = qp_suspended_fibers_create();
	qp_stack_writer_init(&calls->writer, QP_BATCH_PROBES);
}

void qp_probed_calls_deinit(struct qp_probed_calls *calls)
{
	qp_stack_writer_deinit(&calls->writer);
	g_hash_table_unref(calls->threads);
	g_hash_table_unref(calls->suspended_fibers);
}

static struct thread *thread_of(struct qp_probed_calls *calls, const struct qp_perf_record *record)
{
	struct thread *thread = g_hash_table_lookup(calls->threads, &record->tid);
	if (thread)
		return thread;
	thread = g_new(struct thread, 1);
	*thread = (struct thread){
		.tid = record->tid,
		.pid = record->pid,
		.calls = g_array_new(false, false, sizeof(struct open_call)),
		.backtrace = g_array_new(false, false, sizeof(struct qp_unwound_frame)),
	};
	g_hash_table_insert(calls->threads, &thread->tid, thread);
	return thread;
}

static const struct open_call *call_at(const struct thread *thread, guint depth)
{
	return &g_array_index(thread->calls, struct open_call, depth - 1);
}

/* With no open call, it is one that no hit lies outside of. */
static const struct open_call *innermost(const struct thread *thread)
{
	static const struct open_call none = { .stack_pointer = UINT64_MAX };
	return thread->calls->len ? call_at(thread, thread->calls->len) : &none;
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

void qp_probed_calls_take_backtrace(struct qp_probed_calls *calls, const struct qp_probe_hit *hit)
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

static void pop(struct thread *thread, const struct qp_perf_record *record)
{
	if (record->time_ns > innermost(thread)->slow_from_ns)
		qp_filter_count_slow_call();
	g_array_set_size(thread->calls, thread->calls->len - 1);
}

/* Ends, as incomplete, the calls that began below this stack pointer. */
static void unwind_below(struct qp_probed_calls *calls, struct thread *thread,
			 uint64_t stack_pointer, const struct qp_perf_record *record)
{
	uint32_t before = innermost(thread)->written_depth;
	while (innermost(thread)->stack_pointer < stack_pointer)
		pop(thread, record);
	if (innermost(thread)->written_depth < before)
		QP_BATCH_ADD(&calls->writer.batch, record, QP_ENTRY_UNWIND, NULL, thread->pid,
			     thread->tid, before - innermost(thread)->written_depth);
}

static struct qp_unwound_frame frame_of(const struct qp_probe *probe, uint64_t bias)
{
	probe = probe->identity;
	return (struct qp_unwound_frame){ probe->file, bias, probe->offset, probe->offset,
					  QP_FRAME_SHOWN };
}

/* The hooks record an instrumented function, unless it is excluded so that its probe can. */
static struct qp_verdict judge(const struct thread *thread, const struct qp_probe *probe)
{
	struct qp_verdict verdict = qp_filter_judge(probe->file, probe->identity->offset);
	if (probe->is_instrumented)
		verdict.is_hidden = !verdict.is_hidden;
	verdict.is_hidden |= innermost(thread)->written_depth >= qp_filter_max_depth();
	return verdict;
}

static void write_fiber(struct qp_probed_calls *calls, struct thread *thread,
			const struct qp_perf_record *record)
{
	if (thread->fiber != thread->written_fiber)
		QP_BATCH_ADD(&calls->writer.batch, record, QP_ENTRY_FIBER, NULL, thread->pid,
			     thread->tid, thread->fiber);
	thread->written_fiber = thread->fiber;
}

static void write_entry(struct qp_probed_calls *calls, struct thread *thread,
			const struct qp_probe_hit *hit)
{
	struct qp_unwound_frame own = frame_of(hit->site->starts, innermost(thread)->bias);
	if (thread->backtrace_stack_pointer != hit->stack_pointer || !thread->backtrace->len) {
		g_array_set_size(thread->backtrace, 1);
		/* Its backtrace was lost, but the hit itself holds the return address. */
		struct qp_unwound_frame caller;
		if (calls->adds_callers &&
		    qp_frame_at(qp_address_spaces_get(calls->spaces, thread->pid),
				(hit->return_address & QP_CODE_ADDRESS_MASK) - 1, &caller))
			g_array_append_val(thread->backtrace, caller);
	}
	g_array_index(thread->backtrace, struct qp_unwound_frame, 0) = own;
	uint64_t frame =
		qp_stack_writer_add(&calls->writer, hit->record, (void *)thread->backtrace->data,
				    thread->backtrace->len);
	write_fiber(calls, thread, hit->record);
	QP_BATCH_ADD(&calls->writer.batch, hit->record, QP_ENTRY_ENTER, NULL, thread->pid,
		     thread->tid, frame);
	thread->was_written = true;
}

static void check_pace(struct thread *thread, const struct qp_probe *identity, uint64_t time_ns,
		       uint64_t limit_ns)
{
	for (guint depth = 1; depth <= thread->calls->len; depth++)
		if (call_at(thread, depth)->probe->identity == identity)
			return;
	if (!thread->paces)
		thread->paces = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct qp_pace *pace = g_hash_table_lookup(thread->paces, identity);
	if (!pace)
		g_hash_table_insert(thread->paces, (void *)identity,
				    pace = g_new0(struct qp_pace, 1));
	if (qp_pace_is_late(pace, time_ns, limit_ns))
		qp_filter_count_late_call();
}

static void begin_call(struct qp_probed_calls *calls, struct thread *thread,
		       const struct qp_probe_hit *hit)
{
	const struct qp_probe *probe = hit->site->starts;
	struct qp_verdict verdict = judge(thread, probe);
	if (verdict.late_ns && !verdict.is_hidden)
		check_pace(thread, probe->identity, hit->record->time_ns, verdict.late_ns);
	bool may_be_slow = verdict.slow_ns && !verdict.is_hidden;
	struct open_call call = {
		.probe = probe,
		.stack_pointer = hit->stack_pointer,
		.return_address = hit->return_address,
		.bias = hit->address - probe->offset,
		.slow_from_ns = may_be_slow ? hit->record->time_ns + verdict.slow_ns : QP_NEVER,
		.is_written = !verdict.is_hidden,
		.written_depth = innermost(thread)->written_depth + !verdict.is_hidden,
		.return_probes = innermost(thread)->return_probes + probe->has_return_probe,
	};
	g_array_append_val(thread->calls, call);
	thread->outermost_stack_pointer = MAX(thread->outermost_stack_pointer, hit->stack_pointer);
	if (call.return_probes > KERNEL_DEPTH_LIMIT && !calls->warned_of_depth) {
		calls->warned_of_depth = true;
		qp_warn("the kernel reports the returns of only %d nested calls of functions that "
			"end in a jump; deeper ones are incomplete",
			KERNEL_DEPTH_LIMIT);
	}
	if (call.is_written)
		write_entry(calls, thread, hit);
}

/*
 * Whether the innermost call only goes on in a part of its function. A caller that has inlined the
 * function's first lines enters the part directly, and that is a call.
 */
static bool enters_own_part(const struct thread *thread, const struct qp_probe_hit *hit,
			    bool has_jumped)
{
	const struct qp_probe *part = hit->site->starts;
	const struct open_call *call = innermost(thread);
	if (!part->is_part || !call->probe || call->probe == part ||
	    call->probe->file != part->file || call->probe->source_name != part->source_name)
		return false;
	if (has_jumped)
		return call->stack_pointer == hit->stack_pointer;
	return qp_extent_holds(qp_code_file_extent(part->file, call->probe->offset),
			       hit->return_address - call->bias);
}

static void on_start(struct qp_probed_calls *calls, struct thread *thread,
		     const struct qp_probe_hit *hit)
{
	const struct qp_probe_site *jump = thread->jump;
	bool has_jumped = jump && jump->file == hit->site->file &&
			  jump->jumps_to == hit->site->offset &&
			  thread->jump_stack_pointer == hit->stack_pointer;
	if (has_jumped && jump->loops)
		return;
	/* A function with a return probe that jumps here leaves the kernel's return address. */
	bool is_tail_call = has_jumped || !qp_address_space_find(
						  qp_address_spaces_get(calls->spaces, thread->pid),
						  hit->return_address);
	unwind_below(calls, thread, hit->stack_pointer + !is_tail_call, hit->record);
	if (!enters_own_part(thread, hit, has_jumped))
		begin_call(calls, thread, hit);
}

static void write_exit(struct qp_probed_calls *calls, struct thread *thread,
		       struct qp_unwound_frame own, const struct qp_perf_record *record)
{
	uint64_t frame = qp_stack_writer_add(&calls->writer, record, &own, 1);
	QP_BATCH_ADD(&calls->writer.batch, record, QP_ENTRY_EXIT, NULL, thread->pid, thread->tid,
		     frame);
	thread->was_written = true;
}

static void end_call(struct qp_probed_calls *calls, struct thread *thread,
		     const struct qp_perf_record *record)
{
	const struct open_call *call = innermost(thread);
	if (call->is_written)
		write_exit(calls, thread, frame_of(call->probe, call->bias), record);
	pop(thread, record);
}

/* It began before an attach, a fork, a pause or a loss, and so before all that was seen. */
static void end_earlier_call(struct qp_probed_calls *calls, struct thread *thread,
			     const struct qp_probe *probe, uint64_t stack_pointer,
			     const struct qp_probe_hit *hit)
{
	if (!probe || probe->is_part || stack_pointer <= thread->outermost_stack_pointer ||
	    judge(thread, probe).is_hidden)
		return;
	thread->outermost_stack_pointer = stack_pointer;
	write_exit(calls, thread, frame_of(probe, hit->address - hit->site->offset), hit->record);
}

/* One return ends a call, and all those that came to it by tail calls. */
static void on_return(struct qp_probed_calls *calls, struct thread *thread,
		      const struct qp_probe_hit *hit)
{
	for (const struct open_call *call;
	     (call = innermost(thread))->probe && call->stack_pointer == hit->stack_pointer &&
	     !call->probe->has_return_probe && call->probe->file == hit->site->file &&
	     qp_flow_reaches(&call->probe->flow, hit->site->offset);)
		end_call(calls, thread, hit->record);
	end_earlier_call(calls, thread, hit->site->owner, hit->stack_pointer, hit);
}

/* The switch leaves by a return, or by a jump after it has popped the return address. */
static void switch_stacks(struct qp_probed_calls *calls, struct thread *thread,
			  const struct qp_probe_hit *hit)
{
	struct qp_batch *batch = &calls->writer.batch;
	struct qp_suspended_fiber left = { thread->pid, thread->tid, thread->switch_stack_pointer,
					   thread->fiber, thread->calls };
	bool is_in_trace = left.id == thread->written_fiber, has_calls = left.calls->len > 0;
	if (has_calls)
		qp_suspended_fibers_add(calls->suspended_fibers, &left, batch,
					hit->record->time_ns);
	else
		g_array_unref(left.calls);

	struct qp_suspended_fiber next = { .pid = thread->pid,
					   .stack_pointer = hit->stack_pointer };
	if (!qp_suspended_fibers_take(calls->suspended_fibers, &next)) {
		next.stack_pointer -= QP_RETURN_POPS;
		qp_suspended_fibers_take(calls->suspended_fibers, &next);
	}
	thread->fiber = next.calls ? next.id : ++calls->last_fiber;
	thread->calls =
		next.calls ? next.calls : g_array_new(false, false, sizeof(struct open_call));
	thread->outermost_stack_pointer = UINT64_MAX;
	thread->was_written |= innermost(thread)->written_depth > 0;
	if (thread->was_written)
		write_fiber(calls, thread, hit->record);
	if (left.id && is_in_trace && !has_calls)
		QP_BATCH_ADD(batch, hit->record, QP_ENTRY_FIBER_END, NULL, left.pid, left.tid,
			     left.id);
}

void qp_probed_calls_take_site(struct qp_probed_calls *calls, const struct qp_probe_hit *hit)
{
	const struct qp_probe_site *site = hit->site;
	struct thread *thread = thread_of(calls, hit->record);
	if (site->begins_switch)
		thread->switch_stack_pointer = hit->stack_pointer;
	if (site->ends_switch)
		switch_stacks(calls, thread, hit);
	unwind_below(calls, thread, hit->stack_pointer + site->resumes, hit->record);
	if (site->starts) {
		on_start(calls, thread, hit);
		g_array_set_size(thread->backtrace, 0);
	}
	if (site->returns)
		on_return(calls, thread, hit);
	/* A signal handler may run between a jump and its target, further in on the stack. */
	if (site->jumps_to || hit->stack_pointer >= thread->jump_stack_pointer) {
		thread->jump = site->jumps_to ? site : NULL;
		thread->jump_stack_pointer = hit->stack_pointer;
	}
}

void qp_probed_calls_take_return_probe(struct qp_probed_calls *calls,
				       const struct qp_probe_hit *hit)
{
	struct thread *thread = thread_of(calls, hit->record);
	uint64_t entered_at = hit->stack_pointer - QP_RETURN_POPS;
	unwind_below(calls, thread, entered_at, hit->record);
	while (innermost(thread)->stack_pointer == entered_at)
		end_call(calls, thread, hit->record);
	end_earlier_call(calls, thread, hit->site->starts, entered_at, hit);
}

void qp_probed_calls_end_thread(struct qp_probed_calls *calls, const struct qp_perf_record *record)
{
	const struct thread *thread = g_hash_table_lookup(calls->threads, &record->tid);
	if (record->tid == record->pid)
		qp_suspended_fibers_end(calls->suspended_fibers, record->pid, &calls->writer.batch,
					record->time_ns);
	if (thread && thread->was_written)
		QP_BATCH_ADD(&calls->writer.batch, record, QP_ENTRY_STOP, NULL, record->pid,
			     record->tid);
	g_hash_table_remove(calls->threads, &record->tid);
}

void qp_probed_calls_interrupt(struct qp_probed_calls *calls, enum qp_entry_kind kind,
			       uint64_t time_ns)
{
	qp_suspended_fibers_end(calls->suspended_fibers, 0, &calls->writer.batch, time_ns);
	g_autoptr(GList) threads = g_hash_table_get_values(calls->threads);
	for (GList *item = threads; item; item = item->next) {
		struct thread *thread = item->data;
		if (thread->was_written)
			qp_batch_add(
				&calls->writer.batch,
				&(struct qp_entry){
					kind, 0, time_ns, { thread->pid, thread->tid }, NULL });
		qp_batch_emit_if_full(&calls->writer.batch);
		g_array_set_size(thread->calls, 0);
		thread->jump = NULL;
		thread->outermost_stack_pointer = 0;
	}
}
