#include "analyzer/model/callstack.h"

#include "analyzer/model/frames.h"

#define FIRST_CAPACITY 8
#define MAX_SKIPPED_DEPTH 64

struct qp_callstack *qp_callstack_create(struct qp_callstack_context *context,
					 struct qp_thread *thread, uint64_t fiber)
{
	struct qp_callstack *callstack = g_new(struct qp_callstack, 1);
	*callstack = (struct qp_callstack){
		.frames = g_new0(struct qp_frame, FIRST_CAPACITY),
		.capacity = FIRST_CAPACITY,
		.state = thread->state,
		.activities = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.thread = thread,
		.fiber = fiber,
		.context = context,
	};
	callstack->frames[0].function = &context->below;
	return callstack;
}

void qp_callstack_destroy(struct qp_callstack *callstack)
{
	for (uint32_t depth = 1; depth <= callstack->settled; depth++)
		g_free(callstack->frames[depth].tags);
	g_hash_table_destroy(callstack->activities);
	g_free(callstack->frames);
	g_free(callstack->recent);
	g_clear_pointer(&callstack->levels, g_byte_array_unref);
	g_clear_pointer(&callstack->side_rows, g_array_unref);
	g_free(callstack);
}

/* What an exit with no entry counts for. */
static struct qp_function *find_unseen(struct qp_callstack *callstack, struct qp_function *function)
{
	const struct qp_activity *inherited =
		g_hash_table_lookup(callstack->activities, function->inherited);
	bool is_inherited = (inherited && inherited->was_cut) ||
			    MAX(callstack->unseen, 1) <= callstack->inherited;
	return is_inherited ? qp_functions_inherited(callstack->context->functions, function)
			    : function;
}

static void leave(struct qp_callstack *callstack, struct qp_function *function)
{
	if (callstack->too_deep) {
		callstack->too_deep--;
		return;
	}
	uint32_t depth = callstack->depth;
	while (depth &&
	       (qp_frames_is_pair(callstack, depth) ||
		(function && qp_function_original(callstack->frames[depth].function) != function)))
		depth--;
	qp_frames_abandon_above(callstack, depth);
	if (depth) {
		qp_frames_pop(callstack, depth, true);
		return;
	}
	if (function && !callstack->pairs)
		qp_frames_pop_unseen(callstack, find_unseen(callstack, function));
	callstack->unseen -= callstack->unseen > 0;
}

/*
 * The usual case, which nearly all steps take: nobody observes single calls, and the call began
 * in the present state. It must count exactly as qp_frames_push() and qp_frames_pop() do.
 */
G_ALWAYS_INLINE static inline size_t run_unobserved(struct qp_callstack *callstack,
						    const struct qp_step *steps, size_t count,
						    uint64_t until_ns, struct qp_plain_calls *log)
{
	size_t logged = 0;
	struct qp_frame *top = &callstack->frames[callstack->depth];
	const struct qp_frame *const settled = &callstack->frames[callstack->settled];
	const struct qp_frame *const last = &callstack->frames[callstack->capacity - 1];
	const enum qp_state state = callstack->state;
	const uint64_t epoch = callstack->epoch;
	const struct qp_observers *observers = callstack->context->observers;
	const uint64_t notified_ns = observers->wants_calls ? observers->min_call_ns : UINT64_MAX;
	const uint64_t hook_ps = callstack->context->costs->call_ps;
	uint64_t now_ns = callstack->now_ns;
	const struct qp_step *step = steps;

	for (; step < steps + count && step->time_ns <= until_ns; step++) {
		struct qp_function *function = step->function;
		uint64_t time_ns = MAX(step->time_ns, now_ns);
		if (step->kind == QP_STEP_ENTER) {
			if (G_UNLIKELY(function->cached_epoch != epoch || top == last))
				break;
			top->unsettled_self_ns += time_ns - now_ns;
			top++;
			top->function = function;
			top->activity = function->cached_activity;
			top->begin_ns = time_ns;
			top->unsettled_self_ns = 0;
			top->hooks_before_ps = callstack->hooks_ps += hook_ps;
			top->stack = NULL;
			top->activity->open++;
		} else {
			if (G_UNLIKELY(step->kind != QP_STEP_EXIT || top == settled ||
				       (function && function != top->function) ||
				       time_ns - top->begin_ns >= notified_ns))
				break;
			struct qp_figures *figures = &top->function->figures;
			uint64_t wall_ns = time_ns - top->begin_ns;
			figures->self.ns[state] += top->unsettled_self_ns + time_ns - now_ns;
			qp_durations_add(&figures->durations, wall_ns);
			if (--top->activity->open == 0) {
				figures->total.ns[state] += wall_ns;
				top->activity->counted.ns[state] += wall_ns;
			}
			if (log)
				log->calls[logged++] =
					(struct qp_plain_call){ top->function, top->begin_ns,
								time_ns };
			top--;
			top->function->figures.callees++;
		}
		now_ns = time_ns;
	}
	uint32_t depth = (uint32_t)(top - callstack->frames);
	callstack->thread->calls += ((uint64_t)(step - steps) + callstack->depth - depth) / 2;
	callstack->depth = depth;
	callstack->now_ns = now_ns;
	if (log)
		log->count = logged;
	return (size_t)(step - steps);
}

static size_t run_and_notify(struct qp_callstack *callstack, const struct qp_step *steps,
			     size_t count, uint64_t until_ns)
{
	struct qp_plain_calls log;
	log.thread = callstack->thread;
	log.fiber = callstack->fiber;
	log.state = callstack->state;
	size_t done = 0;
	for (size_t ran = G_N_ELEMENTS(log.calls); ran == G_N_ELEMENTS(log.calls); done += ran) {
		ran = run_unobserved(callstack, steps + done, MIN(ran, count - done), until_ns,
				     &log);
		if (log.count)
			QP_NOTIFY(callstack->context->observers, on_plain_calls, &log);
	}
	return done;
}

/* How many steps, from the first on, make up whole calls. `seen` is how many it looked through. */
static size_t count_whole_calls(const struct qp_callstack *callstack, const struct qp_step *steps,
				size_t count, uint64_t until_ns, size_t *seen)
{
	const struct qp_function *open[MAX_SKIPPED_DEPTH];
	size_t depth = 0, whole = 0, i = 0;
	for (; i < count && steps[i].time_ns <= until_ns; i++) {
		const struct qp_function *function = steps[i].function;
		if (steps[i].kind == QP_STEP_ENTER && depth < MAX_SKIPPED_DEPTH &&
		    function->cached_epoch == callstack->epoch)
			open[depth++] = function;
		else if (steps[i].kind != QP_STEP_EXIT || !depth ||
			 (function && function != open[depth - 1]))
			break;
		else if (!--depth)
			whole = i + 1;
	}
	*seen = i;
	return whole;
}

/* Passes over whole calls, which leave the stack as it was, and runs what lies between them. */
static size_t run_without_figures(struct qp_callstack *callstack, const struct qp_step *steps,
				  size_t count, uint64_t until_ns)
{
	size_t done = 0;
	for (size_t ran = 1; ran && done < count; done += ran) {
		size_t seen = 0;
		size_t whole =
			count_whole_calls(callstack, steps + done, count - done, until_ns, &seen);
		done += whole;
		if (whole)
			callstack->now_ns = MAX(callstack->now_ns, steps[done - 1].time_ns);
		callstack->hooks_ps += whole / 2 * callstack->context->costs->call_ps;
		callstack->thread->calls += whole / 2;
		ran = run_unobserved(callstack, steps + done, MIN(count - done, seen - whole + 1),
				     until_ns, NULL);
	}
	return done;
}

static inline size_t run_quickly(struct qp_callstack *callstack, const struct qp_step *steps,
				 size_t count, uint64_t until_ns)
{
	const struct qp_observers *observers = callstack->context->observers;
	if (observers->wants_plain_calls)
		return run_and_notify(callstack, steps, count, until_ns);
	if (observers->skips_figures && !observers->wants_calls)
		return run_without_figures(callstack, steps, count, until_ns);
	return run_unobserved(callstack, steps, count, until_ns, NULL);
}

size_t qp_callstack_run(struct qp_callstack *callstack, const struct qp_step *steps, size_t count,
			uint64_t until_ns)
{
	const struct qp_observers *observers = callstack->context->observers;
	bool unobserved = qp_frames_are_counted(callstack) && !observers->wants_enters &&
			  (!observers->wants_calls || observers->min_call_ns);
	uint64_t hooks_before_ps = callstack->hooks_ps;
	size_t done = 0;
	for (; done < count; done++) {
		if (unobserved && callstack->phase == QP_CALLSTACK_LIVE && !callstack->too_deep)
			done += run_quickly(callstack, steps + done, count - done, until_ns);
		const struct qp_step *step = &steps[done];
		if (done == count || step->time_ns > until_ns ||
		    (step->kind != QP_STEP_ENTER && step->kind != QP_STEP_EXIT))
			break;
		qp_callstack_go_live(callstack, step->time_ns);
		if (step->kind == QP_STEP_ENTER) {
			callstack->hooks_ps += callstack->context->costs->call_ps;
			qp_frames_push(callstack, step->function);
		} else {
			leave(callstack, step->function);
		}
	}
	if (done)
		callstack->stepped_ns = callstack->now_ns;
	callstack->thread->hooks_ps += callstack->hooks_ps - hooks_before_ps;
	return done;
}

static void settle_at(struct qp_callstack *callstack, uint64_t time_ns)
{
	if (callstack->phase == QP_CALLSTACK_LIVE)
		qp_frames_pass_time(callstack, time_ns);
	qp_frames_settle(callstack);
}

void qp_callstack_set_state(struct qp_callstack *callstack, enum qp_state state, uint64_t time_ns)
{
	settle_at(callstack, time_ns);
	if (state == callstack->state)
		return;
	qp_frames_end_span(callstack);
	callstack->state = state;
}

static void make_unknown(struct qp_times *times, const struct qp_times *part)
{
	for (int state = 0; state < QP_UNKNOWN; state++) {
		uint64_t ns = MIN(part->ns[state], times->ns[state]);
		times->ns[state] -= ns;
		times->ns[QP_UNKNOWN] += ns;
	}
}

void qp_callstack_forget_recent_states(struct qp_callstack *callstack)
{
	uint64_t ns = callstack->now_ns - MIN(callstack->stepped_ns, callstack->now_ns);
	if (callstack->phase != QP_CALLSTACK_LIVE || !ns)
		return;
	qp_frames_settle(callstack);
	qp_frames_end_span(callstack);
	qp_recent_states_close(&callstack->recent, callstack->stepped_ns, callstack->now_ns);
	callstack->stepped_ns = callstack->now_ns;
	struct qp_times recent = qp_recent_states_split(callstack->recent, ns, ns);
	make_unknown(&callstack->frames[callstack->depth].self, &recent);
	make_unknown(&callstack->settled_at.times, &recent);
}

void qp_callstack_count_migration(struct qp_callstack *callstack, uint64_t time_ns)
{
	settle_at(callstack, time_ns);
	if (callstack->phase == QP_CALLSTACK_IN_GAP)
		callstack->gap_migrations++;
	else
		callstack->settled_at.migrations++;
}

void qp_callstack_unwind(struct qp_callstack *callstack, uint32_t count, uint64_t time_ns)
{
	qp_callstack_go_live(callstack, time_ns);
	callstack->stepped_ns = callstack->now_ns;
	uint32_t uncounted = MIN(count, callstack->too_deep);
	callstack->too_deep -= uncounted;
	count -= uncounted;
	uint32_t hooked = qp_frames_count_hooked(callstack), frames = MIN(count, hooked);
	qp_frames_abandon_above(callstack, qp_frames_depth_of_hooked(callstack, hooked - frames));
	callstack->unseen -= MIN(callstack->unseen, count - frames);
}

/* Settling keeps the call out of the usual case, which therefore knows nothing of tags. */
bool qp_callstack_tag(struct qp_callstack *callstack, const struct qp_tag *tag)
{
	const struct qp_observers *observers = callstack->context->observers;
	if (callstack->phase != QP_CALLSTACK_LIVE || !callstack->depth || callstack->too_deep ||
	    !qp_frames_are_counted(callstack) ||
	    !(observers->wants_calls || observers->wants_plain_calls))
		return true;
	if (callstack->settled < callstack->depth)
		qp_frames_settle(callstack);
	return qp_tags_set(&callstack->frames[callstack->depth].tags, tag);
}

void qp_callstack_stop(struct qp_callstack *callstack, uint64_t time_ns)
{
	if (callstack->phase == QP_CALLSTACK_STOPPED)
		return;
	qp_callstack_go_live(callstack, time_ns);
	qp_frames_abandon_all(callstack);
	qp_frames_end_epoch(callstack);
	g_hash_table_remove_all(callstack->activities);
	callstack->unseen = callstack->inherited = 0;
	callstack->phase = QP_CALLSTACK_STOPPED;
}

void qp_callstack_restart(struct qp_callstack *callstack, uint64_t time_ns)
{
	if (callstack->phase == QP_CALLSTACK_STOPPED)
		return;
	qp_frames_pass_time(callstack, time_ns);
	qp_frames_begin_epoch(callstack);
	callstack->gap_migrations = 0;
	for (uint32_t depth = 1; depth <= callstack->depth; depth++) {
		struct qp_frame *frame = &callstack->frames[depth];
		frame->begin_ns = callstack->now_ns;
		frame->entry = callstack->settled_at;
		frame->hooks_before_ps = callstack->hooks_ps;
		frame->self = (struct qp_times){ 0 };
		frame->incomplete = true;
		qp_frames_announce(callstack, depth);
	}
}

const struct qp_stack *qp_callstack_stack(struct qp_callstack *callstack)
{
	return qp_frames_stack(callstack, callstack->depth);
}

void qp_callstack_visit_open(struct qp_callstack *callstack, uint64_t time_ns,
			     void (*visit)(void *data, const struct qp_call *call), void *data)
{
	qp_frames_settle(callstack);
	enum qp_state state = callstack->phase == QP_CALLSTACK_LIVE ? callstack->state : QP_UNKNOWN;
	uint64_t since_ns = time_ns - MIN(time_ns, callstack->now_ns);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (uint32_t depth = 1; depth <= callstack->depth; depth++) {
		struct qp_call call = qp_frames_describe(callstack, depth);
		call.end_ns += since_ns;
		call.total.ns[state] += since_ns;
		if (depth == callstack->depth)
			call.self.ns[state] += since_ns;
		call.outermost = g_hash_table_add(seen, call.function);
		if (call.outermost)
			call.counted = call.total;
		visit(data, &call);
	}
}
