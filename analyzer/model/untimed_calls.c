#include "analyzer/model/untimed_calls.h"

#include "analyzer/model/engine.h"

void qp_model_add_counted(struct qp_model *model, const struct qp_counted *counted)
{
	model->facts.has_steps = true;
	if (model->finished || model->selection.begin.kind != QP_BOUND_NONE)
		return;
	struct qp_record record = { MAX(model->now_ns, model->facts.begin_ns), QP_RECORD_NAME,
				    QP_NO_CPU, .thread = counted->process };
	record.thread.tid = MAX(record.thread.pid, 1);
	const struct qp_task *task = qp_tasks_resolve(model, &record);
	if (!task || !task->thread.selected)
		return;
	struct qp_figures *figures = &counted->function->figures;
	qp_durations_add_untimed(&figures->durations, counted->calls);
	figures->samples += counted->samples;
	figures->self_samples += counted->samples;
	qp_times_add(&figures->self, &counted->self);
	qp_times_add(&figures->total, &counted->self);

	struct qp_call call = {
		.thread = &task->thread,
		.function = counted->function,
		.caller = counted->caller,
		.begin_ns = counted->time_ns,
		.end_ns = counted->time_ns,
		.total = counted->self,
		.self = counted->self,
		.counted = counted->self,
		.complete = true,
		.outermost = true,
		.stack = qp_stacks_extend(model->calls.stacks, NULL, counted->function),
	};
	/* They may come before the model's first record. */
	struct qp_observers observers = model->observers;
	observers.listening = true;
	QP_NOTIFY(&observers, on_folded, &call, counted->calls);
}

const char *qp_model_counted_remark(struct qp_model *model)
{
	QP_FOR_EACH(const struct qp_function, function, qp_functions_all(model->functions))
		if (function->figures.durations.untimed)
			return model->started
				       ? "The figures reach back to the program's start. Calls "
					 "that "
					 "were only counted add sampled running time to their own "
					 "function, and nothing to its callers or its percentiles."
				       : "A gmon file has exact call counts and each function's "
					 "own "
					 "time. It has no stacks, so Total leaves out callees, and "
					 "no "
					 "threads, waits or single calls.";
	return NULL;
}
