/*
 * Applies the program's own tracepoints: each is a mark, or begins or ends a pair (pairs.h).
 * A call is complete only if both of its events are sure to belong together.
 */
#include "analyzer/model/engine.h"
#include "analyzer/model/pairs.h"

/* A stream that is not bound to a CPU counts as the first CPU's. */
static struct qp_cpu *stream_of(struct qp_model *model, int32_t cpu)
{
	return qp_cpus_get(model, CLAMP(cpu, 0, QP_MAX_CPUS - 1));
}

void qp_user_events_gap(struct qp_model *model, const struct qp_record *record)
{
	stream_of(model, record->cpu)->user_gap_until_ns = record->until_ns;
}

/* Its own end, and the beginning of another call, may then be among the lost events. */
static bool met_gap(struct qp_model *model, const struct qp_frame *frame, int32_t cpu)
{
	return stream_of(model, frame->pair.cpu)->user_gap_until_ns > frame->begin_ns ||
	       stream_of(model, cpu)->user_gap_until_ns > frame->begin_ns;
}

static void begin_pair(struct qp_model *model, struct qp_callstack *callstack,
		       const struct qp_record *record, struct qp_tags *tags)
{
	const struct qp_user_event *event = &record->user_event;
	/* A key that comes again shows that its call is over. With no key, the calls nest. */
	uint32_t earlier = qp_pairs_find(callstack, &event->pair);
	if (earlier &&
	    (event->pair.has_key || met_gap(model, &callstack->frames[earlier], record->cpu)))
		qp_pairs_end(callstack, earlier, false);
	if (callstack->pairs == QP_MAX_OPEN_PAIRS) {
		qp_pairs_end(callstack, qp_pairs_find_oldest(callstack), false);
		model->calls.met_pair_limit = true;
	}
	qp_pairs_begin(callstack, event->label,
		       (struct qp_open_pair){ .id = event->pair, .cpu = record->cpu }, tags);
}

static void end_pair(struct qp_model *model, struct qp_callstack *callstack,
		     const struct qp_record *record)
{
	uint32_t depth = qp_pairs_find(callstack, &record->user_event.pair);
	if (depth) {
		qp_pairs_end(callstack, depth,
			     !met_gap(model, &callstack->frames[depth], record->cpu));
		return;
	}
	/* Nothing says when it began, so it gets no time. */
	begin_pair(model, callstack, record, NULL);
	qp_pairs_end(callstack, callstack->depth, false);
}

static void notify_mark(struct qp_model *model, struct qp_task *task,
			const struct qp_user_event *event)
{
	struct qp_mark mark = { .thread = &task->thread,
				.label = event->label,
				.time_ns = task->last_step_ns,
				.depth = task->callstack ? task->callstack->depth : 0,
				.tags = event->tags };
	task->thread.has_user_marks = model->facts.has_user_marks = true;
	if (task->thread.selected)
		QP_NOTIFY(&model->observers, on_mark, &mark);
}

void qp_user_events_apply(struct qp_model *model, const struct qp_record *record)
{
	const struct qp_user_event *event = &record->user_event;
	g_autofree struct qp_tags *tags = event->tags;
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (!task)
		return;
	task->last_step_ns = MAX(task->last_step_ns, record->time_ns);
	if (event->kind == QP_USER_MARK) {
		notify_mark(model, task, event);
		return;
	}
	qp_steps_prepare_change(model, task, record->time_ns);
	struct qp_callstack *callstack = task->callstack;
	if (callstack->depth == QP_MAX_DEPTH)
		return;
	qp_callstack_go_live(callstack, record->time_ns);
	if (event->kind == QP_USER_BEGIN)
		begin_pair(model, callstack, record, g_steal_pointer(&tags));
	else
		end_pair(model, callstack, record);
	task->thread.first_call_ns = task->thread.first_call_ns ?: record->time_ns;
	task->thread.last_call_ns = callstack->now_ns;
	task->thread.has_calls = model->facts.has_steps = model->facts.has_pairs = true;
}
