#include "analyzer/input/perf_frames.h"

#define MAX_DEPTH 4096

struct module {
	struct qp_module *module;
	uint64_t bias;
};

struct qp_perf_frames qp_perf_frames_init(void)
{
	return (struct qp_perf_frames){
		g_array_set_size(g_array_new(false, true, sizeof(struct module)), 1),
		g_array_set_size(g_array_new(false, true, sizeof(struct qp_perf_frame)), 1),
	};
}

void qp_perf_frames_deinit(struct qp_perf_frames *frames)
{
	g_array_unref(frames->modules);
	g_array_unref(frames->frames);
}

bool qp_perf_frames_define(struct qp_perf_frames *frames, struct qp_model *model,
			   const struct qp_entry *entry)
{
	struct qp_functions *functions = qp_model_functions(model);
	const uint64_t *values = entry->values;
	if (entry->kind == QP_ENTRY_MODULE) {
		struct module module = { qp_functions_module(functions, values[0]), values[1] };
		g_array_append_val(frames->modules, module);
		return true;
	}
	if (values[0] >= frames->frames->len || values[1] >= frames->modules->len)
		return false;
	const struct module *module = &g_array_index(frames->modules, struct module, values[1]);
	struct qp_perf_frame frame = {
		.place = { qp_functions_code(functions, module->module, values[2],
					     values[2] + module->bias),
			   values[2] + values[3] },
		.caller = values[0],
		.depth = g_array_index(frames->frames, struct qp_perf_frame, values[0]).depth + 1,
	};
	g_array_append_val(frames->frames, frame);
	return frame.depth <= MAX_DEPTH;
}

const struct qp_perf_frame *qp_perf_frames_at(const struct qp_perf_frames *frames, uint64_t number)
{
	return number && number < frames->frames->len
		       ? &g_array_index(frames->frames, struct qp_perf_frame, number)
		       : NULL;
}

struct qp_sample *qp_perf_frames_sample(const struct qp_perf_frames *frames,
					const struct qp_perf_frame *frame, enum qp_sample_kind kind)
{
	struct qp_sample *sample = qp_sample_create(kind, frame->depth);
	for (; frame; frame = qp_perf_frames_at(frames, frame->caller))
		sample->frames[frame->depth - 1] = frame->place;
	return sample;
}
