/* Any bytes as a qprof_perf batch, through the dialects and the model. */
#include "analyzer/input/perf_batch.h"
#include "analyzer/input/stack_filter.h"
#include "analyzer/model/observer.h"

static void on_call(G_GNUC_UNUSED void *data, const struct qp_call *call)
{
	g_assert(call->end_ns >= call->begin_ns);
}

static void on_delay(G_GNUC_UNUSED void *data, const struct qp_delay *delay)
{
	g_assert(delay->end_ns > delay->begin_ns);
}

/* With no binary nothing is inlined, so the batch's filter is tried on a function of this one. */
static void try_filter(struct qp_model *model, struct qp_entry_reader reader)
{
	struct qp_stack_filter filter = { 0 };
	struct qp_entry entry;
	while (qp_entry_read(&reader, &entry))
		if (entry.kind == QP_ENTRY_FILTER)
			qp_stack_filter_add(&filter, &entry);
	struct qp_function *function = qp_functions_label(qp_model_functions(model),
							  "disk::Cache<int>::flush(bool) const");
	qp_stack_filter_hides(&filter, NULL, function);
	qp_stack_filter_deinit(&filter);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const struct qp_observer observer = { .wants_stacks = true,
						     .on_call = on_call,
						     .on_delay = on_delay };
	struct qp_model *model = qp_model_create(NULL);
	qp_model_observe(model, &observer, NULL);
	qp_model_use_scheduler(model, QP_SCHEDULER_PERF);
	/* The same bytes are each kind of batch, so that one thread can be in all of them. */
	for (int kind = 0; kind < 3; kind++) {
		struct qp_perf_batch batch = { .model = model,
					       .emitted_ns = UINT64_C(1) << 60,
					       .reader = { .at = bytes, .end = bytes + size } };
		if (kind == 0)
			qp_perf_read_scheduler(&batch);
		else
			qp_perf_read_stacks(&batch, kind == 2);
	}
	try_filter(model, (struct qp_entry_reader){ .at = bytes, .end = bytes + size });
	qp_model_finish(model);
	qp_model_destroy(model);
	return 0;
}
