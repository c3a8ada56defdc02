/* The dialect of --sample and --probe. */
#include "analyzer/input/perf_frames.h"

enum {
	PID,
	TID,
	FRAME,
	FLAGS
};

static void fill_step(struct qp_record *record, enum qp_step_kind kind,
		      struct qp_function *function)
{
	record->kind = QP_RECORD_STEP;
	record->single.kind = kind;
	record->single.function = function;
}

static void count_sample(struct qp_sample_facts *facts, uint64_t flags)
{
	facts->taken++;
	facts->polled += (flags & QP_ENTRY_POLLED) != 0;
	if (flags & QP_ENTRY_CUT_BY_PROBE)
		facts->cut_by_probe++;
	else if (flags & QP_ENTRY_CUT_IN_GENERATED_CODE)
		facts->cut_in_generated_code++;
	else if (flags & QP_ENTRY_CUT_WITHOUT_RULES)
		facts->cut_without_rules++;
	else if (flags & QP_ENTRY_TRUNCATED)
		facts->truncated++;
}

static bool add_with_frame(struct qp_model *model, const struct qp_perf_frames *frames,
			   const struct qp_entry *entry, struct qp_record *record)
{
	uint64_t flags = entry->values[FLAGS];
	const struct qp_perf_frame *frame = qp_perf_frames_at(frames, entry->values[FRAME]);
	if (!frame || !record->thread.tid)
		return false;
	if (entry->kind == QP_ENTRY_SAMPLE) {
		record->kind = QP_RECORD_SAMPLE;
		record->sample = qp_perf_frames_sample(
			frames, frame,
			flags & QP_ENTRY_WAITING ? QP_SAMPLE_WAITING : QP_SAMPLE_RUNNING);
		count_sample(&qp_model_facts(model)->sampling, flags);
	} else if (entry->kind == QP_ENTRY_ENTER && frame->caller) {
		record->kind = QP_RECORD_SAMPLE;
		record->sample = qp_perf_frames_sample(frames, frame, QP_SAMPLE_ENTRY);
	} else {
		fill_step(record, entry->kind == QP_ENTRY_ENTER ? QP_STEP_ENTER : QP_STEP_EXIT,
			  frame->place.function);
	}
	qp_model_add(model, record);
	return true;
}

/* False if the entry makes no sense. */
static bool add(struct qp_perf_batch *batch, struct qp_perf_frames *frames, bool of_probes,
		const struct qp_entry *entry, struct qp_record *record)
{
	const uint64_t *values = entry->values;
	record->cpu = QP_NO_CPU;
	record->thread = (struct qp_thread_id){ qp_perf_id(values[PID]), qp_perf_id(values[TID]),
						batch->pid_ns };
	switch (entry->kind) {
	case QP_ENTRY_FILTER:
	case QP_ENTRY_MODULE:
	case QP_ENTRY_FRAME:
		return qp_perf_frames_define(frames, batch->model, entry);
	case QP_ENTRY_SAMPLE:
	case QP_ENTRY_ENTER:
	case QP_ENTRY_EXIT:
		return add_with_frame(batch->model, frames, entry, record);
	case QP_ENTRY_LOSS:
		qp_perf_batch_count_loss(batch, entry, false);
		return true;
	case QP_ENTRY_STOP:
		if (of_probes)
			fill_step(record, QP_STEP_STOP, NULL);
		else
			record->kind = QP_RECORD_SAMPLE;
		break;
	case QP_ENTRY_UNWIND:
		fill_step(record, QP_STEP_UNWIND, NULL);
		record->single.number = (uint32_t)values[2];
		break;
	case QP_ENTRY_FIBER:
	case QP_ENTRY_FIBER_END:
		fill_step(record, entry->kind == QP_ENTRY_FIBER ? QP_STEP_FIBER : QP_STEP_FIBER_END,
			  NULL);
		record->single.value = values[2];
		break;
	case QP_ENTRY_GAP:
		fill_step(record, QP_STEP_GAP, NULL);
		break;
	default:
		return true;
	}
	qp_model_add(batch->model, record);
	return true;
}

void qp_perf_read_stacks(struct qp_perf_batch *batch, bool of_probes)
{
	g_auto(qp_perf_frames) frames = qp_perf_frames_init();
	const struct qp_facts *facts = qp_model_facts(batch->model);
	frames.symbolizer = of_probes ? NULL : facts->symbolizer;
	struct qp_entry entry;
	struct qp_record record;
	while (qp_perf_batch_next(batch, &entry, &record))
		batch->reader.damaged = !add(batch, &frames, of_probes, &entry, &record);
}

static void handle_batch(const struct qp_event *event)
{
	struct qp_perf_batch batch;
	if (qp_perf_batch_open(&batch, event))
		qp_perf_read_stacks(&batch, event->tag);
}

static const struct qp_handler handlers[] = {
	{ "qprof_perf:samples", handle_batch, QP_PERF_BATCH_FIELDS, false, QP_ROLE_OTHER },
	{ "qprof_perf:probes", handle_batch, QP_PERF_BATCH_FIELDS, true, QP_ROLE_FUNCTION },
	{ 0 },
};

static const struct qp_dialect perf_stacks_dialect = { .handlers = handlers };
QP_DIALECT(perf_stacks_dialect);
