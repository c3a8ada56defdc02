#include "runtime/recorder/perf/batch.h"

#include "runtime/recorder/filter.h"

#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "tracepoints/recorder/perf.h"

/* Well under a sub-buffer: LTTng drops an event that does not fit in one. */
#define FULL_BYTES 64000

void qp_batch_init(struct qp_batch *batch, enum qp_batch_event event, uint64_t pid_ns)
{
	*batch = (struct qp_batch){ event, pid_ns, .number = 1, .entries = g_string_new(NULL) };
}

void qp_batch_deinit(struct qp_batch *batch)
{
	g_string_free(batch->entries, true);
}

void qp_batch_add(struct qp_batch *batch, const struct qp_entry *entry)
{
	qp_entry_write(batch->entries, &batch->time_ns, entry);
}

void qp_batch_emit(struct qp_batch *batch)
{
	const GString *entries = batch->entries;
	if (!entries->len)
		return;
	struct qp_perf_batch_event event = {
		batch->pid_ns, qp_packed_checksum(entries->str, entries->len, batch->pid_ns),
		entries->str
	};
	if (batch->event == QP_BATCH_SAMPLES || batch->event == QP_BATCH_PROBES)
		qp_filter_count_bytes(entries->len);
	switch (batch->event) {
	case QP_BATCH_SCHEDULER:
		lttng_ust_tracepoint(qprof_perf, scheduler, &event);
		break;
	case QP_BATCH_BPF:
		lttng_ust_tracepoint(qprof_perf, bpf, &event);
		break;
	case QP_BATCH_DETAILS:
		lttng_ust_tracepoint(qprof_perf, details, &event);
		break;
	case QP_BATCH_SWITCHES:
		lttng_ust_tracepoint(qprof_perf, switches, &event);
		break;
	case QP_BATCH_SAMPLES:
		lttng_ust_tracepoint(qprof_perf, samples, &event);
		break;
	case QP_BATCH_PROBES:
		lttng_ust_tracepoint(qprof_perf, probes, &event);
		break;
	}
	g_string_truncate(batch->entries, 0);
	batch->time_ns = 0;
	batch->number++;
}

void qp_batch_emit_if_full(struct qp_batch *batch)
{
	if (batch->entries->len >= FULL_BYTES)
		qp_batch_emit(batch);
}
