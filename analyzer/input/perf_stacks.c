/* The dialect of --sample and --probe. */
#include "analyzer/input/perf_batch.h"

#define MAX_DEPTH 4096

enum {
	PID,
	TID,
	FRAME,
	FLAGS
};

struct module {
	struct qp_module *module;
	uint64_t bias;
};

struct frame {
	struct qp_sample_frame place;
	uint32_t caller, depth;
};

/* Both start with the one that stands for none. */
struct tables {
	GArray *modules, *frames;
};

static bool add_frame(struct tables *tables, struct qp_model *model, const uint64_t *values)
{
	if (values[0] >= tables->frames->len || values[1] >= tables->modules->len)
		return false;
	const struct module *module = &g_array_index(tables->modules, struct module, values[1]);
	struct frame frame = {
		.place = { qp_functions_code(qp_model_functions(model), module->module, values[2],
					     values[2] + module->bias),
			   values[2] + values[3] },
		.caller = values[0],
		.depth = g_array_index(tables->frames, struct frame, values[0]).depth + 1,
	};
	g_array_append_val(tables->frames, frame);
	return frame.depth <= MAX_DEPTH;
}

static void fill_sample(struct qp_record *record, enum qp_sample_kind kind,
			const struct tables *tables, const struct frame *frame)
{
	record->kind = QP_RECORD_SAMPLE;
	record->sample = qp_sample_create(kind, frame->depth);
	for (; frame->depth; frame = &g_array_index(tables->frames, struct frame, frame->caller))
		record->sample->frames[frame->depth - 1] = frame->place;
}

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

static bool add_with_frame(struct qp_model *model, const struct tables *tables,
			   const struct qp_entry *entry, struct qp_record *record)
{
	uint64_t number = entry->values[FRAME], flags = entry->values[FLAGS];
	if (!number || number >= tables->frames->len || !record->thread.tid)
		return false;
	const struct frame *frame = &g_array_index(tables->frames, struct frame, number);
	if (entry->kind == QP_ENTRY_SAMPLE) {
		fill_sample(record,
			    flags & QP_ENTRY_WAITING ? QP_SAMPLE_WAITING : QP_SAMPLE_RUNNING,
			    tables, frame);
		count_sample(&qp_model_facts(model)->sampling, flags);
	} else if (entry->kind == QP_ENTRY_ENTER && frame->caller) {
		fill_sample(record, QP_SAMPLE_ENTRY, tables, frame);
	} else {
		fill_step(record, entry->kind == QP_ENTRY_ENTER ? QP_STEP_ENTER : QP_STEP_EXIT,
			  frame->place.function);
	}
	qp_model_add(model, record);
	return true;
}

/* False if the entry makes no sense. */
static bool add(struct qp_perf_batch *batch, struct tables *tables, bool of_probes,
		const struct qp_entry *entry, struct qp_record *record)
{
	const uint64_t *values = entry->values;
	record->cpu = QP_NO_CPU;
	record->thread = (struct qp_thread_id){ qp_perf_id(values[PID]), qp_perf_id(values[TID]),
						batch->pid_ns };
	switch (entry->kind) {
	case QP_ENTRY_MODULE:
		g_array_append_vals(
			tables->modules,
			(&(struct module){
				qp_functions_module(qp_model_functions(batch->model), values[0]),
				values[1] }),
			1);
		return true;
	case QP_ENTRY_FRAME:
		return add_frame(tables, batch->model, values);
	case QP_ENTRY_SAMPLE:
	case QP_ENTRY_ENTER:
	case QP_ENTRY_EXIT:
		return add_with_frame(batch->model, tables, entry, record);
	case QP_ENTRY_LOSS:
		qp_perf_batch_count_loss(batch, entry);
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
	g_autoptr(GArray) modules =
		g_array_set_size(g_array_new(false, true, sizeof(struct module)), 1);
	g_autoptr(GArray) frames =
		g_array_set_size(g_array_new(false, true, sizeof(struct frame)), 1);
	struct tables tables = { modules, frames };
	struct qp_entry entry;
	struct qp_record record;
	while (qp_perf_batch_next(batch, &entry, &record))
		batch->reader.damaged = !add(batch, &tables, of_probes, &entry, &record);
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
