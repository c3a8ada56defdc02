/* The entries for page faults, time in the kernel and CPU limits, in whichever batch they come. */
#include "analyzer/input/perf_batch.h"
#include "common/names.h"

static struct qp_cpu_limit limit_in(const struct qp_entry *entry)
{
	bool is_real_time = entry->values[1] == QP_ENTRY_REAL_TIME_LIMIT;
	return (struct qp_cpu_limit){ is_real_time ? QP_LIMIT_REAL_TIME : QP_LIMIT_CGROUP,
				      entry->values[2], entry->values[3],
				      .cgroup = qp_names_intern(entry->text) };
}

bool qp_perf_fill_detail(struct qp_record *record, const struct qp_entry *entry)
{
	const uint64_t *values = entry->values;
	record->thread.tid = qp_perf_id(values[0]);
	switch (entry->kind) {
	case QP_ENTRY_FAULT:
		record->kind = QP_RECORD_FAULT;
		record->thread.pid = qp_perf_id(values[3]);
		record->fault.ns = values[1];
		record->fault.counted = (struct qp_faults){ values[2] != QP_ENTRY_UNFINISHED_FAULT,
							    values[2] == QP_ENTRY_MAJOR_FAULT };
		return record->thread.tid != 0;
	case QP_ENTRY_KERNEL:
		record->kind = QP_RECORD_KERNEL_TICK;
		record->tick.ns = values[1];
		record->tick.continues = values[2] != 0;
		record->tick.syscall = qp_names_intern(entry->text);
		return record->thread.tid && record->tick.syscall;
	case QP_ENTRY_THROTTLE:
		record->kind = QP_RECORD_THROTTLE;
		record->throttle.limit = limit_in(entry);
		return record->thread.tid != 0;
	case QP_ENTRY_LIMIT:
		record->kind = QP_RECORD_LIMIT;
		record->thread.pid = record->thread.tid;
		record->throttle.limit = limit_in(entry);
		record->throttle.throttled_ns = values[4];
		return values[1] <= QP_ENTRY_REAL_TIME_LIMIT;
	default:
		return false;
	}
}

static void handle_batch(const struct qp_event *event)
{
	struct qp_perf_batch batch;
	struct qp_entry entry;
	struct qp_record record;
	if (!qp_perf_batch_open(&batch, event))
		return;
	qp_model_facts(event->model)->has_details = true;
	while (qp_perf_batch_next(&batch, &entry, &record)) {
		record.thread.pid_ns = batch.pid_ns;
		if (entry.kind == QP_ENTRY_LOSS)
			qp_perf_batch_count_loss(&batch, &entry, true);
		else if (qp_perf_fill_detail(&record, &entry))
			qp_model_add(event->model, &record);
	}
}

static const struct qp_handler handlers[] = {
	{ "qprof_perf:details", handle_batch, QP_PERF_BATCH_FIELDS, .role = QP_ROLE_OTHER },
	{ 0 },
};

static const struct qp_dialect perf_details_dialect = { .handlers = handlers };
QP_DIALECT(perf_details_dialect);
