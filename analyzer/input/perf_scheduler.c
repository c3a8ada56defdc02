/* The dialect of the scheduler sources `perf` and `perf-switch`. */
#include "analyzer/input/perf_frames.h"
#include "common/names.h"

#define LTTNG_PRIORITY_OFFSET 100
#define LONGEST_BATCH_NS 100000000 /* twice the recorder's longest pause between drains */

#define LOOK_UP(table, index) ((table)[(index) < G_N_ELEMENTS(table) ? (index) : 0])

static const enum qp_switch_reason reasons[] = {
	[QP_ENTRY_RUNNABLE] = QP_SWITCH_RUNNABLE,
	[QP_ENTRY_SLEEP] = QP_SWITCH_SLEEP,
	[QP_ENTRY_UNINTERRUPTIBLE] = QP_SWITCH_UNINTERRUPTIBLE,
	[QP_ENTRY_DEAD] = QP_SWITCH_DEAD,
};

static const enum qp_wake_stage stages[] = {
	[QP_ENTRY_WAKING] = QP_WAKE_WAKING,
	[QP_ENTRY_WAKEUP] = QP_WAKE_WAKEUP,
	[QP_ENTRY_WAKEUP_NEW] = QP_WAKE_NEW,
};

static const enum qp_context contexts[] = {
	[QP_ENTRY_IN_THREAD] = QP_CONTEXT_THREAD,   [QP_ENTRY_IN_IRQ] = QP_CONTEXT_IRQ,
	[QP_ENTRY_IN_SOFTIRQ] = QP_CONTEXT_SOFTIRQ, [QP_ENTRY_IN_TIMER] = QP_CONTEXT_TIMER,
	[QP_ENTRY_IN_IPI] = QP_CONTEXT_IPI,
};

static int32_t priority_from(uint64_t value)
{
	return qp_perf_id(value) - QP_ENTRY_PRIORITY_BIAS - LTTNG_PRIORITY_OFFSET;
}

static void fill_switch(struct qp_record *record, enum qp_record_kind kind, uint64_t reason,
			int32_t priority)
{
	record->kind = kind;
	record->switched.reason = LOOK_UP(reasons, reason);
	record->switched.priority = priority;
}

static void fill_interrupt(struct qp_record *record, const struct qp_entry *entry)
{
	record->kind = entry->kind == QP_ENTRY_INTERRUPT_ENTER ? QP_RECORD_INTERRUPT_ENTER
							       : QP_RECORD_INTERRUPT_EXIT;
	record->thread.tid = 0;
	record->interrupt.context = LOOK_UP(contexts, entry->values[0]);
	record->interrupt.number =
		record->interrupt.context == QP_CONTEXT_TIMER ? -1 : qp_perf_id(entry->values[1]);
	record->interrupt.name = qp_names_intern(entry->text);
}

/* What is said of a thread, wherever it runs. */
static bool fill_description(struct qp_record *record, const struct qp_entry *entry)
{
	const uint64_t *values = entry->values;
	record->cpu = QP_NO_CPU;
	if (entry->kind == QP_ENTRY_THREAD) {
		record->kind = QP_RECORD_DESCRIBE;
		record->thread.pid = qp_perf_id(values[1]);
		record->name = entry->text;
		record->policy = values[2] < QP_POLICY_COUNT ? values[2] : QP_POLICY_UNKNOWN;
	} else {
		record->kind = QP_RECORD_ALIAS;
		record->alias = (struct qp_thread_id){ qp_perf_id(values[2]), qp_perf_id(values[3]),
						       values[1] };
	}
	return record->thread.tid != 0;
}

static void fill_wake(struct qp_facts *facts, struct qp_record *record, const uint64_t *values)
{
	record->kind = QP_RECORD_WAKE;
	record->wake.stage = LOOK_UP(stages, values[1]);
	record->wake.context = LOOK_UP(contexts, values[2]);
	record->wake.waker_tid = qp_perf_id(values[3]);
	record->wake.names_waker = record->wake.waker_tid != 0;
	record->wake.late_ns = values[4] ? values[4] - 1 : 0;
	facts->has_deadlines |= values[4] != 0;
	/* The softirq delivers a packet that this thread is sending. */
	if (record->wake.context == QP_CONTEXT_SOFTIRQ && record->wake.names_waker)
		record->wake.context = QP_CONTEXT_THREAD;
}

static bool fill_backtrace(const struct qp_perf_frames *frames, struct qp_record *record,
			   const struct qp_entry *entry)
{
	const struct qp_perf_frame *frame = qp_perf_frames_at(frames, entry->values[1]);
	if (!frame || !record->thread.tid)
		return false;
	record->kind = QP_RECORD_BACKTRACE;
	record->sample = qp_perf_frames_sample(frames, frame, QP_SAMPLE_WAITING);
	return true;
}

static bool fill(struct qp_perf_batch *batch, struct qp_perf_frames *frames,
		 struct qp_record *record, const struct qp_entry *entry)
{
	const uint64_t *values = entry->values;
	record->thread.tid = qp_perf_id(values[0]);
	switch (entry->kind) {
	case QP_ENTRY_THREAD:
	case QP_ENTRY_ALIAS:
		return fill_description(record, entry);
	case QP_ENTRY_SWITCH:
		fill_switch(record, QP_RECORD_SWITCH_OUT, values[2], priority_from(values[1]));
		qp_model_add(batch->model, record);
		record->thread.tid = qp_perf_id(values[3]);
		fill_switch(record, QP_RECORD_SWITCH_IN, 0, priority_from(values[4]));
		return true;
	case QP_ENTRY_SWITCH_OUT:
		fill_switch(record, QP_RECORD_SWITCH_OUT, values[1], QP_NO_PRIORITY);
		return true;
	case QP_ENTRY_SWITCH_IN:
		fill_switch(record, QP_RECORD_SWITCH_IN, 0, QP_NO_PRIORITY);
		qp_model_facts(batch->model)->has_run_delays |= values[1] != 0;
		record->switched.ready_ns = values[2];
		record->switched.unknown_ns = values[3];
		return true;
	case QP_ENTRY_WAKE:
		fill_wake(qp_model_facts(batch->model), record, values);
		return true;
	case QP_ENTRY_MIGRATE:
		record->kind = QP_RECORD_MIGRATE;
		record->migrate.from_cpu = qp_perf_id(values[1] % QP_MAX_CPUS);
		record->migrate.to_cpu = qp_perf_id(values[2] % QP_MAX_CPUS);
		return true;
	case QP_ENTRY_FORK:
		record->kind = QP_RECORD_FORK;
		return true;
	case QP_ENTRY_EXEC:
		record->kind = QP_RECORD_EXEC;
		record->old_tid = qp_perf_id(values[1]);
		return true;
	case QP_ENTRY_INTERRUPT_ENTER:
	case QP_ENTRY_INTERRUPT_EXIT:
		fill_interrupt(record, entry);
		return true;
	case QP_ENTRY_SYSCALL_ENTER:
		record->kind = QP_RECORD_SYSCALL_ENTER;
		record->syscall = qp_names_intern(entry->text);
		record->futex.address = values[1];
		record->futex.operation = (uint32_t)values[2];
		record->futex.value = (uint32_t)values[3];
		return entry->text != NULL;
	case QP_ENTRY_SYSCALL_EXIT:
		record->kind = QP_RECORD_SYSCALL_EXIT;
		return true;
	case QP_ENTRY_LOSS:
		record->kind = QP_RECORD_SCHEDULER_GAP;
		record->thread.tid = 0;
		record->until_ns = qp_perf_batch_count_loss(batch, entry, true);
		return true;
	case QP_ENTRY_FILTER:
	case QP_ENTRY_MODULE:
	case QP_ENTRY_FRAME:
		batch->reader.damaged = !qp_perf_frames_define(frames, batch->model, entry);
		return false;
	case QP_ENTRY_STACK:
		return fill_backtrace(frames, record, entry);
	default:
		return qp_perf_fill_detail(record, entry);
	}
}

void qp_perf_read_scheduler(struct qp_perf_batch *batch)
{
	g_auto(qp_perf_frames) frames = qp_perf_frames_init();
	struct qp_entry entry;
	struct qp_record record;
	uint64_t last_ns = batch->emitted_ns - MIN(batch->emitted_ns, LONGEST_BATCH_NS);
	while (qp_perf_batch_next(batch, &entry, &record)) {
		last_ns = record.time_ns;
		if (fill(batch, &frames, &record, &entry))
			qp_model_add(batch->model, &record);
	}
	if (batch->reader.damaged)
		qp_model_add(batch->model,
			     &(struct qp_record){ last_ns, QP_RECORD_SCHEDULER_GAP, QP_NO_CPU,
						  .until_ns = batch->emitted_ns });
}

static void handle_batch(const struct qp_event *event)
{
	struct qp_perf_batch batch;
	if (!qp_perf_batch_open(&batch, event))
		return;
	qp_model_use_scheduler(event->model, event->tag);
	if (batch.pid_ns && !batch.reader.damaged)
		qp_model_facts(event->model)->scheduler_pid_ns = batch.pid_ns;
	qp_perf_read_scheduler(&batch);
}

static const struct qp_handler handlers[] = {
	{ "qprof_perf:scheduler", handle_batch, QP_PERF_BATCH_FIELDS, QP_SCHEDULER_PERF,
	  QP_ROLE_SCHEDULER },
	{ "qprof_perf:bpf", handle_batch, QP_PERF_BATCH_FIELDS, QP_SCHEDULER_BPF,
	  QP_ROLE_SCHEDULER },
	{ "qprof_perf:switches", handle_batch, QP_PERF_BATCH_FIELDS, QP_SCHEDULER_PERF_SWITCH,
	  QP_ROLE_SCHEDULER },
	{ 0 },
};

static const struct qp_dialect perf_scheduler_dialect = { .handlers = handlers };
QP_DIALECT(perf_scheduler_dialect);
