/* Whose a time is: qprof's, a folded call's, an inherited call's, or a waker's. */
#include "common/duration.h"
#include "tests/unit/model_story.h"

#define STALL(time, ns) { time, QP_STEP_STALL, .value = (ns) }
#define INHERITED(number) qp_functions_inherited(qp_model_functions(model), FUNCTION(number))

static void keep_call(void *last, const struct qp_call *call)
{
	*(struct qp_call *)last = *call;
}

static void a_stall_is_the_innermost_calls_and_in_its_callers_totals(void **state)
{
	static const struct qp_observer observer = { .on_call = keep_call };
	struct qp_model *model = *state;
	struct qp_call outer = { 0 };
	qp_model_observe(model, &observer, &outer);
	qp_model_facts(model)->costs = (struct qp_hook_costs){ 10000, 2000 };
	STEPS(1, ENTER(100, 1), ENTER(200, 2), STALL(900, 600),
	      { 1000, QP_STEP_EXCLUDED, .value = 7 }, EXIT(1000, 2), STALL(1050, 9999),
	      EXIT(1100, 1));
	qp_model_finish(model);
	assert_int_equal(FIGURES(2).stalled_ns, 600);
	assert_int_equal(FIGURES(2).excluded_calls, 7);
	assert_int_equal(FIGURES(1).stalled_ns, 50);
	assert_int_equal(outer.stalled_ns, 650);
	assert_int_equal(outer.hooks_ns, 5 + 10 + 7 * 2);
}

static void a_preemption_during_a_stall_is_not_qprofs(void **state)
{
	struct qp_model *model = *state;
	add_switch(model, 5, 0, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 150, 0, 1, QP_SWITCH_RUNNABLE, 2);
	add_switch(model, 850, 0, 2, QP_SWITCH_RUNNABLE, 1);
	STEPS(1, ENTER(10, 1), STALL(900, 800), EXIT(1000, 1));
	qp_model_finish(model);
	assert_int_equal(FIGURES(1).stalled_ns, 100);
}

static void a_wait_for_the_recorder_is_a_stall(void **state)
{
	struct qp_model *model = *state;
	struct qp_function *open[] = { FUNCTION(1) };
	const struct qp_step_stack stack = { 1, 1, 1, .functions = open };
	STEPS(1, ENTER(10, 1), { 20, .kind = QP_STEP_GAP }, { 900, QP_STEP_STACK, .stack = &stack },
	      STALL(900, 880), EXIT(1000, 1));
	qp_model_finish(model);
	assert_int_equal(FIGURES(1).stalled_ns, 880);
}

static void sleep_between(struct qp_model *model, uint64_t begin_ns, uint64_t end_ns)
{
	add_switch(model, begin_ns, 0, 1, QP_SWITCH_SLEEP, 0);
	add_switch(model, end_ns, 0, 0, QP_SWITCH_RUNNABLE, 1);
}

static void a_sleep_that_may_be_a_folded_calls_is_unknown(void **state)
{
	struct qp_model *model = *state;
	const struct qp_step_folded folded = { FUNCTION(2),           2,           300 * QP_US,
					       150 * QP_US,           150 * QP_US, 300 * QP_US,
					       .self_ns = 300 * QP_US };
	add_switch(model, 5, 0, 0, QP_SWITCH_RUNNABLE, 1);
	sleep_between(model, 400 * QP_US, 500 * QP_US);
	STEPS(1, ENTER(QP_US, 1), { 1001 * QP_US, QP_STEP_FOLDED, .folded = &folded },
	      EXIT(1001 * QP_US, 1));
	qp_model_finish(model);
	assert_times(FIGURES(2).total, 200 * QP_US, 0, 0, 100 * QP_US);
	assert_times(FIGURES(1).self, 600 * QP_US, 0, 0, 100 * QP_US);
	assert_times(FIGURES(1).total, 900 * QP_US, 0, 100 * QP_US, 0);
}

static void a_sleep_longer_than_every_folded_call_is_the_callers(void **state)
{
	struct qp_model *model = *state;
	const struct qp_step_folded folded = {
		FUNCTION(2), 100, 100 * QP_US, QP_US, QP_US, 100 * QP_US, .self_ns = 100 * QP_US
	};
	add_switch(model, 5, 0, 0, QP_SWITCH_RUNNABLE, 1);
	sleep_between(model, 400 * QP_US, 500 * QP_US);
	STEPS(1, ENTER(QP_US, 1), { 1001 * QP_US, QP_STEP_FOLDED, .folded = &folded },
	      EXIT(1001 * QP_US, 1));
	qp_model_finish(model);
	assert_times(FIGURES(2).total, 100 * QP_US, 0, 0, 0);
	assert_times(FIGURES(1).self, 800 * QP_US, 0, 100 * QP_US, 0);
}

static void inherited_calls_count_apart_and_new_ones_do_not(void **state)
{
	struct qp_model *model = *state;
	struct qp_function *open[] = { FUNCTION(1), FUNCTION(2) };
	const struct qp_step_stack forked = { 2, 0, 2, open, .inherited = 2 };
	const struct qp_step_stack later = { 2, 0, 2, open, .inherited = 1 };
	STEPS(1, { 10, QP_STEP_STACK, .stack = &forked }, EXIT(110, 2), ENTER(120, 2),
	      { 125, QP_STEP_STACK, .stack = &later }, EXIT(130, 2), EXIT(200, 1));
	qp_model_finish(model);
	assert_times(INHERITED(1)->figures.total, 0, 0, 0, 190);
	assert_times(INHERITED(2)->figures.total, 0, 0, 0, 100);
	assert_true(qp_figures_are_empty(&FIGURES(1)));
	assert_int_equal(FIGURES(2).durations.count, 1);
	assert_times(FIGURES(2).total, 0, 0, 0, 10);
}

/* So it is with probes, and in recordings whose stacks do not say what is inherited. */
static void what_a_new_process_has_open_is_inherited(void **state)
{
	struct qp_model *model = *state;
	struct qp_record fork = record_at(5, QP_RECORD_FORK, 0, SCRIPT_PID);
	qp_model_add(model, &fork);
	STEPS(SCRIPT_PID, ENTER(10, 3), EXIT(20, 3), EXIT(30, 2), EXIT(40, 1));
	qp_model_finish(model);
	assert_int_equal(FIGURES(3).durations.count, 1);
	assert_int_equal(INHERITED(2)->figures.incomplete + INHERITED(1)->figures.incomplete, 2);
	assert_true(qp_figures_are_empty(&FIGURES(1)) && qp_figures_are_empty(&FIGURES(2)));
}

static void keep_cause(void *cause, const struct qp_span *span)
{
	if (span->state == QP_BLOCKED && span->thread->tid == 1)
		*(struct qp_wait_cause *)cause = span->cause;
}

/* Thread 1 sleeps, and is woken on the CPU that thread 2 seems to have. */
static struct qp_wait_cause cause_of_wake(struct qp_model *model, enum qp_context context,
					  int32_t named_waker)
{
	static const struct qp_observer observer = { .on_span = keep_cause };
	static struct qp_wait_cause cause;
	qp_model_observe(model, &observer, &cause);
	add_switch(model, 10, 0, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 20, 0, 1, QP_SWITCH_SLEEP, 2);
	struct qp_record wake = record_at(30, QP_RECORD_WAKE, 0, 1);
	wake.wake.context = context;
	wake.wake.names_waker = named_waker != 0;
	wake.wake.waker_tid = named_waker;
	qp_model_add(model, &wake);
	qp_model_finish(model);
	return cause;
}

static void an_interrupted_thread_is_no_waker(void **state)
{
	struct qp_wait_cause cause = cause_of_wake(*state, QP_CONTEXT_TIMER, 2);
	assert_int_equal(cause.kind, QP_WAIT_TIMER);
	assert_null(cause.waker);
}

static void with_no_word_of_interrupts_it_is_only_a_suspect(void **state)
{
	struct qp_wait_cause cause = cause_of_wake(*state, QP_CONTEXT_UNKNOWN, 0);
	assert_null(cause.waker);
	assert_int_equal(cause.suspect->tid, 2);
}

static void the_event_names_the_waker_before_the_occupant_does(void **state)
{
	struct qp_wait_cause cause = cause_of_wake(*state, QP_CONTEXT_THREAD, 3);
	assert_int_equal(cause.kind, QP_WAIT_THREAD);
	assert_int_equal(cause.waker->tid, 3);
}

static void a_sample_is_no_stack_of_a_waker(void **state)
{
	struct qp_model *model = *state;
	struct qp_record sample = record_at(25, QP_RECORD_SAMPLE, QP_NO_CPU, 2);
	sample.sample = qp_sample_create(QP_SAMPLE_RUNNING, 1);
	sample.sample->frames[0].function = FUNCTION(1);
	qp_model_add(model, &sample);
	struct qp_wait_cause cause = cause_of_wake(model, QP_CONTEXT_THREAD, 2);
	assert_int_equal(cause.waker->tid, 2);
	assert_null(cause.waker_stack);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORY(a_stall_is_the_innermost_calls_and_in_its_callers_totals),
		STORY(a_preemption_during_a_stall_is_not_qprofs),
		STORY(a_wait_for_the_recorder_is_a_stall),
		STORY(a_sleep_that_may_be_a_folded_calls_is_unknown),
		STORY(a_sleep_longer_than_every_folded_call_is_the_callers),
		STORY(inherited_calls_count_apart_and_new_ones_do_not),
		STORY(what_a_new_process_has_open_is_inherited),
		STORY(an_interrupted_thread_is_no_waker),
		STORY(with_no_word_of_interrupts_it_is_only_a_suspect),
		STORY(the_event_names_the_waker_before_the_occupant_does),
		STORY(a_sample_is_no_stack_of_a_waker),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
