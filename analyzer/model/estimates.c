/*
 * Samples drive a second call stack for each thread, whose calls are estimated.
 *
 * A running thread is taken to stay where the timer last found it, even across waits: that gives
 * each tick one period of CPU time, and none to the place of a wait for being one. A waiting
 * thread is where it was last seen to wait.
 */
#include "analyzer/model/engine.h"

struct qp_estimates {
	struct qp_callstack *callstack;
	struct qp_sample *running, *waiting; /* the latest of each, or NULL */
	const struct qp_sample *shown;       /* on the call stack */
	bool waits;
};

static guint hash_part(gconstpointer key)
{
	const struct qp_self_part *part = key;
	return part->function->index * 40503U + (part->callee ? part->callee->index : 0);
}

static gboolean is_same_part(gconstpointer left, gconstpointer right)
{
	const struct qp_self_part *a = left, *b = right;
	return a->function == b->function && a->callee == b->callee;
}

GHashTable *qp_self_parts_create(void)
{
	return g_hash_table_new_full(hash_part, is_same_part, g_free, NULL);
}

GList *qp_model_self_parts(const struct qp_model *model)
{
	return g_hash_table_get_keys(model->self_parts);
}

static struct qp_sample *present_sample(const struct qp_estimates *estimates)
{
	return estimates->waits || !estimates->running ? estimates->waiting : estimates->running;
}

static void show_present_sample(struct qp_estimates *estimates)
{
	const struct qp_sample *sample = present_sample(estimates);
	if (sample == estimates->shown)
		return;
	uint32_t depth = sample ? sample->depth : 0;
	g_autofree struct qp_function **functions = g_new(struct qp_function *, depth);
	for (uint32_t i = 0; i < depth; i++)
		functions[i] = sample->frames[i].function;
	struct qp_step_stack stack = { .depth = depth, .listed = depth, .functions = functions };
	qp_callstack_match(estimates->callstack, &stack, estimates->callstack->now_ns);
	estimates->shown = sample;
}

/* Gives the time up to now to the present sample. */
static void pass_time(const struct qp_model *model, struct qp_estimates *estimates,
		      uint64_t time_ns)
{
	struct qp_callstack *callstack = estimates->callstack;
	struct qp_sample *sample = present_sample(estimates);
	show_present_sample(estimates);
	if (sample && model->observers.listening && time_ns > callstack->now_ns)
		sample->times.ns[callstack->state] += time_ns - callstack->now_ns;
	qp_callstack_set_state(callstack, callstack->state, time_ns);
}

static void retire(struct qp_model *model, const struct qp_task *task, struct qp_sample *sample)
{
	if (!sample)
		return;
	if (task->thread.selected && (sample->counted || qp_times_wall(&sample->times))) {
		if (sample->part) {
			sample->part->samples += sample->counted;
			qp_times_add(&sample->part->times, &sample->times);
		}
		QP_NOTIFY(&model->observers, on_sample, &task->thread, sample);
	}
	g_free(sample);
}

void qp_estimates_discard(struct qp_task *task)
{
	struct qp_estimates *estimates = g_steal_pointer(&task->estimates);
	if (!estimates)
		return;
	qp_callstack_destroy(estimates->callstack);
	g_free(estimates->running);
	g_free(estimates->waiting);
	g_free(estimates);
}

void qp_estimates_stop(struct qp_model *model, struct qp_task *task, uint64_t time_ns)
{
	struct qp_estimates *estimates = task->estimates;
	if (!estimates)
		return;
	pass_time(model, estimates, time_ns);
	qp_callstack_stop(estimates->callstack, time_ns);
	retire(model, task, g_steal_pointer(&estimates->running));
	retire(model, task, g_steal_pointer(&estimates->waiting));
	qp_estimates_discard(task);
}

void qp_estimates_set_state(struct qp_model *model, struct qp_task *task, enum qp_state state,
			    uint64_t time_ns)
{
	struct qp_estimates *estimates = task->estimates;
	if (!estimates)
		return;
	pass_time(model, estimates, time_ns);
	qp_callstack_set_state(estimates->callstack, state, time_ns);
	if (state == QP_RUNNING || state == QP_BLOCKED)
		estimates->waits = state == QP_BLOCKED;
}

struct qp_callstack *qp_estimates_callstack(const struct qp_task *task)
{
	return task->estimates ? task->estimates->callstack : NULL;
}

void qp_estimates_count_migration(struct qp_task *task, uint64_t time_ns)
{
	if (task->estimates)
		qp_callstack_count_migration(task->estimates->callstack, time_ns);
}

void qp_estimates_give_way(struct qp_model *model, struct qp_task *task, uint64_t time_ns)
{
	if (!task->estimates->callstack->silent)
		qp_estimates_stop(model, task, time_ns);
}

struct qp_callstack *qp_task_shown_callstack(const struct qp_task *task)
{
	struct qp_callstack *estimated = qp_estimates_callstack(task);
	return estimated && !estimated->silent ? estimated : task->callstack;
}

static bool is_recorded_call(const struct qp_callstack *calls, const struct qp_function *function)
{
	for (uint32_t i = 0; i < MIN(calls->depth, QP_RECORDED_CALLS_SEARCHED); i++)
		if (qp_function_original(calls->frames[calls->depth - i].function) == function)
			return true;
	return false;
}

/* The innermost recorded call may have been inlined, so any recorded one marks where it runs. */
static struct qp_self_part *find_self_part(struct qp_model *model, struct qp_callstack *calls,
					   struct qp_sample *sample)
{
	if (!calls || !calls->depth || calls->phase != QP_CALLSTACK_LIVE)
		return NULL;
	uint32_t recorded = sample->depth;
	while (recorded && !is_recorded_call(calls, sample->frames[recorded - 1].function))
		recorded--;
	struct qp_self_part wanted = { .function = calls->frames[calls->depth].function };
	if (recorded < sample->depth)
		wanted.callee = sample->frames[recorded ? recorded : sample->depth - 1].function;
	/* In a prologue or an epilogue, outside its own hooks. */
	if (wanted.callee && wanted.callee->is_recorded)
		wanted.callee = NULL;
	if (model->facts.has_sites && recorded) {
		sample->first_unrecorded = recorded;
		if (model->observers.wants_stacks)
			sample->within = qp_callstack_stack(calls);
	}
	struct qp_self_part *part = g_hash_table_lookup(model->self_parts, &wanted);
	if (!part) {
		part = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(model->self_parts, part);
	}
	return part;
}

static void count(struct qp_model *model, struct qp_sample *sample)
{
	sample->counted = true;
	uint64_t number = ++model->facts.samples;
	for (uint32_t i = 0; i < sample->depth; i++) {
		struct qp_function *function = sample->frames[i].function;
		function->figures.samples += function->last_sample != number;
		function->last_sample = number;
	}
	sample->frames[sample->depth - 1].function->figures.self_samples++;
}

static struct qp_estimates *start(struct qp_model *model, struct qp_task *task, uint64_t time_ns)
{
	struct qp_callstack *callstack = qp_callstack_create(&model->calls, &task->thread, 0);
	callstack->estimated = true;
	callstack->silent = task->thread.has_calls;
	qp_callstack_match(callstack, &(struct qp_step_stack){ 0 }, time_ns);
	task->estimates = g_new0(struct qp_estimates, 1);
	task->estimates->callstack = callstack;
	return task->estimates;
}

void qp_estimates_take(struct qp_model *model, struct qp_task *task, struct qp_sample *sample,
		       uint64_t time_ns)
{
	struct qp_estimates *estimates =
		task->estimates ? task->estimates : start(model, task, time_ns);
	enum qp_state state = task->thread.state;
	/* A wait's stack is taken a little after the switch, and holds from the switch on. */
	if (sample->kind != QP_SAMPLE_WAITING || state == QP_RUNNING || state == QP_UNKNOWN)
		pass_time(model, estimates, time_ns);
	estimates->waits = sample->kind == QP_SAMPLE_WAITING;
	struct qp_sample **latest = estimates->waits ? &estimates->waiting : &estimates->running;
	struct qp_sample *old = *latest;
	*latest = sample;
	show_present_sample(estimates);
	retire(model, task, old);

	sample->part = find_self_part(model, task->callstack, sample);
	sample->time_ns = time_ns;
	task->thread.sampled = true;
	if (model->observers.listening && task->thread.selected)
		count(model, sample);
}
