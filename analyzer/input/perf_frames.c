#include "analyzer/input/perf_frames.h"

#include "analyzer/symbols/symbolizer.h"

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
		g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1),
		.symbolizer = NULL,
	};
}

void qp_perf_frames_deinit(struct qp_perf_frames *frames)
{
	g_array_unref(frames->modules);
	g_array_unref(frames->frames);
	g_array_unref(frames->innermost);
	qp_stack_filter_deinit(&frames->filter);
}

/* Adds the frame and those that were inlined in it, below the one that `caller` indexes. */
static bool add_frames(struct qp_perf_frames *frames, struct qp_functions *functions,
		       const struct qp_sampled_place *place, uint32_t caller, uint64_t use)
{
	const struct qp_perf_frame *above =
		&g_array_index(frames->frames, struct qp_perf_frame, caller);
	uint32_t innermost = caller, depth = above->is_fallback ? 0 : above->depth;
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	if (frames->symbolizer && depth < MAX_DEPTH / 2)
		qp_symbolizer_functions_at(frames->symbolizer, functions, place, found);
	else
		g_ptr_array_add(found, qp_functions_code(functions, place->module, place->function,
							 place->function + place->bias));
	uint64_t max_depth = frames->filter.max_depth ? frames->filter.max_depth : UINT64_MAX;
	for (guint i = 0; i < found->len && depth < max_depth; i++) {
		if (i ? qp_stack_filter_hides(&frames->filter, frames->symbolizer, found->pdata[i])
		      : use == QP_FRAME_HIDDEN)
			continue;
		struct qp_perf_frame frame = { { found->pdata[i], place->offset },
					       depth ? innermost : 0,
					       depth + 1,
					       use == QP_FRAME_FALLBACK };
		depth++;
		innermost = frames->frames->len;
		g_array_append_val(frames->frames, frame);
	}
	g_array_append_val(frames->innermost, innermost);
	return depth <= MAX_DEPTH;
}

bool qp_perf_frames_define(struct qp_perf_frames *frames, struct qp_model *model,
			   const struct qp_entry *entry)
{
	struct qp_functions *functions = qp_model_functions(model);
	const uint64_t *values = entry->values;
	if (entry->kind == QP_ENTRY_FILTER)
		return qp_stack_filter_add(&frames->filter, entry);
	if (entry->kind == QP_ENTRY_MODULE) {
		struct module module = { qp_functions_module(functions, values[0]), values[1] };
		g_array_append_val(frames->modules, module);
		return true;
	}
	if (values[0] >= frames->innermost->len || values[1] >= frames->modules->len)
		return false;
	const struct module *module = &g_array_index(frames->modules, struct module, values[1]);
	struct qp_sampled_place place = { module->module, module->bias, values[2],
					  values[2] + values[3] };
	return add_frames(frames, functions, &place,
			  g_array_index(frames->innermost, uint32_t, values[0]), values[4]);
}

static const struct qp_perf_frame *frame_of_index(const struct qp_perf_frames *frames,
						  uint32_t index)
{
	return index ? &g_array_index(frames->frames, struct qp_perf_frame, index) : NULL;
}

const struct qp_perf_frame *qp_perf_frames_at(const struct qp_perf_frames *frames, uint64_t number)
{
	if (number >= frames->innermost->len)
		return NULL;
	return frame_of_index(frames, g_array_index(frames->innermost, uint32_t, number));
}

struct qp_sample *qp_perf_frames_sample(const struct qp_perf_frames *frames,
					const struct qp_perf_frame *frame, enum qp_sample_kind kind)
{
	struct qp_sample *sample = qp_sample_create(kind, frame->depth);
	for (; frame; frame = frame_of_index(frames, frame->caller))
		sample->frames[frame->depth - 1] = frame->place;
	return sample;
}
