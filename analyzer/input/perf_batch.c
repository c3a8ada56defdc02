#include "analyzer/input/perf_batch.h"

#include "common/duration.h"
#include "tracepoints/perf/event.h"

enum {
	FORMAT,
	PID_NS,
	CHECKSUM,
	ENTRIES
};

/* The kernel's and LTTng's readings of one clock may differ by a little. */
#define CLOCK_SLACK_NS QP_SECOND

bool qp_perf_batch_open(struct qp_perf_batch *batch, const struct qp_event *event)
{
	if (!qp_event_is_readable(event, FORMAT, QP_PERF_FORMAT))
		return false;
	size_t length = 0;
	const uint8_t *entries = (const uint8_t *)qp_event_string(event, ENTRIES, &length);
	if (!entries)
		return false;
	*batch = (struct qp_perf_batch){
		.model = event->model,
		.pid_ns = qp_event_integer(event, PID_NS),
		.clock_offset_ns = event->clock_offset_ns,
		.emitted_ns = event->time_ns,
		.reader = { .at = entries, .end = entries + length },
	};
	batch->reader.damaged = qp_packed_checksum(entries, length, batch->pid_ns) !=
				qp_event_integer(event, CHECKSUM);
	return true;
}

bool qp_perf_batch_next(struct qp_perf_batch *batch, struct qp_entry *entry,
			struct qp_record *record)
{
	if (qp_entry_read(&batch->reader, entry)) {
		*record = (struct qp_record){ .time_ns = entry->time_ns + batch->clock_offset_ns,
					      .cpu = (int32_t)entry->cpu };
		if (entry->cpu < QP_MAX_CPUS &&
		    record->time_ns <= batch->emitted_ns + CLOCK_SLACK_NS)
			return true;
		batch->reader.damaged = true;
	}
	if (batch->reader.damaged) {
		qp_model_facts(batch->model)->damaged = true;
		qp_model_note(batch->model, "some perf events are damaged and were left out");
	}
	return false;
}

uint64_t qp_perf_batch_count_loss(struct qp_perf_batch *batch, const struct qp_entry *entry,
				  bool of_scheduler)
{
	struct qp_facts *facts = qp_model_facts(batch->model);
	facts->lost_events += entry->values[1];
	facts->lost_scheduler_events += of_scheduler ? entry->values[1] : 0;
	return MIN(entry->time_ns + entry->values[0] + batch->clock_offset_ns, batch->emitted_ns);
}
