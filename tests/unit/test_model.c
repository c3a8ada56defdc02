/* The accounting rules, one small story each. */
#include "analyzer/model/observer.h"
#include "common/duration.h"
#include "tests/unit/model_story.h"

static const struct qp_thread *thread_at(const struct qp_model *model, guint index)
{
	assert_true(index < qp_model_threads(model)->len);
	return qp_model_threads(model)->pdata[index];
}

static void a_waking_before_the_sleep_does_not_end_it(void **state)
{
	struct qp_model *model = *state;
	add_switch(model, 10, 0, 0, QP_SWITCH_RUNNABLE, 1);
	add_wake(model, 19, 1, QP_WAKE_WAKING);
	add_switch(model, 20, 0, 1, QP_SWITCH_SLEEP, 0);
	add_wake(model, 23, 1, QP_WAKE_WAKEUP);
	add_switch(model, 30, 0, 0, QP_SWITCH_RUNNABLE, 1);
	qp_model_finish(model);
	assert_times(thread_at(model, 0)->times, 10, 7, 3, 0);
}

static void a_missing_switch_makes_the_time_unknown(void **state)
{
	struct qp_model *model = *state;
	add_switch(model, 10, 0, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 50, 1, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 60, 1, 1, QP_SWITCH_DEAD, 0);
	qp_model_finish(model);
	assert_times(thread_at(model, 0)->times, 10, 0, 0, 40);
}

static void a_loss_on_one_cpu_spares_who_runs_on_another(void **state)
{
	struct qp_model *model = *state;
	add_switch(model, 10, 0, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 10, 1, 0, QP_SWITCH_RUNNABLE, 2);
	struct qp_record gap = record_at(20, QP_RECORD_SCHEDULER_GAP, 1, 0);
	gap.until_ns = 40;
	qp_model_add(model, &gap);
	add_switch(model, 30, 0, 1, QP_SWITCH_SLEEP, 0);
	add_switch(model, 50, 1, 2, QP_SWITCH_SLEEP, 0);
	add_switch(model, 60, 0, 0, QP_SWITCH_RUNNABLE, 1);
	qp_model_finish(model);
	assert_times(thread_at(model, 0)->times, 20, 0, 0, 30);
	assert_times(thread_at(model, 1)->times, 10, 0, 10, 30);
}

static void a_reused_id_is_a_new_thread(void **state)
{
	struct qp_model *model = *state;
	add_switch(model, 10, 0, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 20, 0, 1, QP_SWITCH_DEAD, 0);
	add_switch(model, 30, 1, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 45, 1, 1, QP_SWITCH_DEAD, 0);
	STEPS(1, ENTER(11, 1));
	STEPS(1, ENTER(31, 2), EXIT(35, 2));
	qp_model_finish(model);
	assert_times(thread_at(model, 1)->times, 15, 0, 0, 0);
	assert_int_equal(thread_at(model, 1)->migrations, 0);
	assert_ptr_equal(thread_at(model, 0)->last_stack->function, FUNCTION(1));
	assert_times(FIGURES(1).total, 9, 0, 0, 0);
}

static void a_thread_that_is_listed_after_its_end_is_no_new_one(void **state)
{
	struct qp_model *model = *state;
	STEPS(1, ENTER(10, 1), EXIT(20, 1), { 25, .kind = QP_STEP_END });
	struct qp_record listed = record_at(30, QP_RECORD_STATE, QP_NO_CPU, 1);
	listed.found.state = QP_UNKNOWN;
	qp_model_add(model, &listed);
	qp_model_finish(model);
	assert_int_equal(qp_model_threads(model)->len, 1);
}

static void an_exit_with_no_entry_counts_recursion_once(void **state)
{
	struct qp_model *model = *state;
	STEPS(1, ENTER(10, 1), EXIT(20, 1), EXIT(30, 1), EXIT(45, 1), EXIT(50, 2));
	qp_model_finish(model);
	assert_int_equal(FIGURES(1).durations.count, 1);
	assert_int_equal(FIGURES(1).incomplete, 2);
	assert_times(FIGURES(1).total, 0, 0, 0, 35);
	assert_times(FIGURES(1).self, 0, 0, 0, 35);
	assert_times(FIGURES(2).total, 0, 0, 0, 40);
	assert_times(FIGURES(2).self, 0, 0, 0, 5);
}

static void a_gap_with_no_stack_after_it_cuts_every_call(void **state)
{
	struct qp_model *model = *state;
	add_switch(model, 5, 0, 0, QP_SWITCH_RUNNABLE, 1);
	STEPS(1, ENTER(10, 1), ENTER(20, 2), { 30, QP_STEP_GAP, .value = 0 }, ENTER(70, 3),
	      EXIT(80, 3), EXIT(100, 1));
	qp_model_finish(model);
	assert_times(FIGURES(2).total, 10, 0, 0, 0);
	assert_times(FIGURES(1).total, 50, 0, 0, 40);
	assert_int_equal(FIGURES(1).incomplete, 1);
	assert_int_equal(FIGURES(3).durations.count, 1);
}

static void a_fiber_keeps_its_stack_across_threads(void **state)
{
	struct qp_model *model = *state;
	add_switch(model, 5, 0, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 5, 1, 0, QP_SWITCH_RUNNABLE, 2);
	STEPS(1, { 10, QP_STEP_FIBER, .value = 7 }, ENTER(10, 1), { 20, QP_STEP_FIBER, .value = 0 },
	      { 60, QP_STEP_FIBER, .value = 7 }, EXIT(65, 2), EXIT(70, 1));
	STEPS(2, { 30, QP_STEP_FIBER, .value = 7 }, ENTER(35, 2),
	      { 40, QP_STEP_FIBER, .value = 0 });
	qp_model_finish(model);
	assert_times(FIGURES(1).total, 30, 0, 30, 0);
	assert_times(FIGURES(2).total, 10, 0, 20, 0);
	assert_int_equal(FIGURES(1).durations.count + FIGURES(2).durations.count, 2);
}

static void keep_cause(void *causes, const struct qp_requeue *requeue)
{
	((enum qp_migration_cause *)causes)[requeue->thread->tid] = requeue->cause;
}

/* Thread 1 changes the affinity of 2, which the stopper 4 preempts. 3 was waiting there anyway. */
static void a_balancer_that_fetches_a_stopped_thread_acts_for_its_affinity(void **state)
{
	static const struct qp_observer observer = { .on_requeue = keep_cause };
	static enum qp_migration_cause causes[4];
	struct qp_model *model = *state;
	qp_model_observe(model, &observer, causes);
	add_switch(model, 5, 0, 0, QP_SWITCH_RUNNABLE, 1);
	add_switch(model, 5, 1, 0, QP_SWITCH_RUNNABLE, 3);
	add_switch(model, 10, 1, 3, QP_SWITCH_RUNNABLE, 2);
	struct qp_record record = record_at(20, QP_RECORD_SYSCALL_ENTER, 0, 1);
	record.syscall = "sched_setaffinity";
	qp_model_add(model, &record);
	add_wake(model, 25, 4, QP_WAKE_WAKING);
	add_switch(model, 30, 0, 1, QP_SWITCH_SLEEP, 0);
	add_switch(model, 35, 1, 2, QP_SWITCH_RUNNABLE, 4);
	for (int32_t tid = 2; tid <= 3; tid++) {
		record = record_at(40, QP_RECORD_MIGRATE, 0, tid);
		record.migrate.from_cpu = 1;
		record.migrate.to_cpu = 0;
		qp_model_add(model, &record);
	}
	qp_model_finish(model);
	assert_int_equal(causes[2], QP_MIGRATION_AFFINITY);
	assert_int_equal(causes[3], QP_MIGRATION_BALANCE);
}

static void equal_ids_of_two_namespaces_join_their_own_threads(void **state)
{
	struct qp_model *model = *state;
	for (int32_t cpu = 0; cpu < 2; cpu++) {
		struct qp_thread_id inside = { 1, 1, 7000 + (uint64_t)cpu };
		const struct qp_step steps[] = { ENTER(20, cpu), EXIT(100, cpu) };
		add_switch(model, 10, cpu, 0, QP_SWITCH_RUNNABLE, 50 + cpu);
		qp_model_add(model, &(struct qp_record){ 20, QP_RECORD_DESCRIBE, cpu, inside,
							 .name = NULL });
		add_steps_of(model, inside, steps, G_N_ELEMENTS(steps));
	}
	add_switch(model, 30, 1, 51, QP_SWITCH_RUNNABLE, 0);
	add_switch(model, 90, 1, 0, QP_SWITCH_RUNNABLE, 51);
	qp_model_finish(model);
	assert_int_equal(qp_model_threads(model)->len, 2);
	assert_times(FIGURES(0).total, 80, 0, 0, 0);
	assert_times(FIGURES(1).total, 20, 60, 0, 0);
}

static void folded_calls_keep_counts_and_totals(void **state)
{
	struct qp_model *model = *state;
	const struct qp_step_folded folded = { FUNCTION(2), 1000,  30001,           5,
					       90,          30001, .self_ns = 30001 };
	add_switch(model, 5, 0, 0, QP_SWITCH_RUNNABLE, 1);
	STEPS(1, ENTER(10, 1), { 50010, QP_STEP_FOLDED, .folded = &folded }, EXIT(50010, 1));
	qp_model_finish(model);
	assert_int_equal(FIGURES(2).durations.count, 1000);
	assert_int_equal(FIGURES(2).durations.sum_ns, 30001);
	assert_int_equal(FIGURES(2).durations.max_ns, 90);
	assert_times(FIGURES(2).total, 30001, 0, 0, 0);
	assert_times(FIGURES(1).self, 19999, 0, 0, 0);
}

static void a_call_of_a_day_is_exact(void **state)
{
	struct qp_model *model = *state;
	const uint64_t day = 86400 * QP_SECOND + 1;
	STEPS(1, ENTER(10, 1), EXIT(10 + day, 1));
	qp_model_finish(model);
	assert_int_equal(qp_durations_percentile(&FIGURES(1).durations, 99), day);
	assert_times(FIGURES(1).total, 0, 0, 0, day);
}

static void calls_past_the_depth_limit_get_a_note(void **state)
{
	struct qp_model *model = *state;
	const size_t depth = 1000010;
	g_autofree struct qp_step *steps = g_new(struct qp_step, 2 * depth);
	struct qp_function *function = FUNCTION(1);
	for (size_t i = 0; i < 2 * depth; i++)
		steps[i] = (struct qp_step){ i + 1, i < depth ? QP_STEP_ENTER : QP_STEP_EXIT,
					     .function = function };
	add_steps(model, 1, steps, 2 * depth);
	qp_model_finish(model);
	assert_int_equal(FIGURES(1).durations.count, 1000000);
	assert_int_equal(FIGURES(1).incomplete, 0);
	assert_times(FIGURES(1).self, 0, 0, 0, 2 * depth - 1);
	assert_int_equal(qp_model_notes(model)->len, 1);
}

static void percentiles_are_within_their_stated_error(void **state G_GNUC_UNUSED)
{
	for (uint64_t scale = 1; scale < UINT64_C(1) << 50; scale *= 7) {
		struct qp_durations halves[2] = { 0 };
		for (uint64_t i = 1; i <= 1000; i++)
			qp_durations_add(&halves[i > 100], i * scale);
		assert_int_equal(qp_durations_percentile(&halves[0], 99), 99 * scale);
		qp_durations_merge(&halves[0], &halves[1]);
		for (unsigned percent = 1; percent <= 100; percent++) {
			uint64_t exact = scale * 10 * percent;
			uint64_t found = qp_durations_percentile(&halves[0], percent);
			assert_true(found >= exact - exact / 125 && found <= exact + exact / 125);
		}
		assert_int_equal(halves[0].sum_ns, 500500 * scale);
		qp_durations_clear(&halves[0]);
		qp_durations_clear(&halves[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORY(a_waking_before_the_sleep_does_not_end_it),
		STORY(a_missing_switch_makes_the_time_unknown),
		STORY(a_loss_on_one_cpu_spares_who_runs_on_another),
		STORY(a_reused_id_is_a_new_thread),
		STORY(a_thread_that_is_listed_after_its_end_is_no_new_one),
		STORY(an_exit_with_no_entry_counts_recursion_once),
		STORY(a_gap_with_no_stack_after_it_cuts_every_call),
		STORY(a_fiber_keeps_its_stack_across_threads),
		STORY(a_balancer_that_fetches_a_stopped_thread_acts_for_its_affinity),
		STORY(equal_ids_of_two_namespaces_join_their_own_threads),
		STORY(folded_calls_keep_counts_and_totals),
		STORY(a_call_of_a_day_is_exact),
		STORY(calls_past_the_depth_limit_get_a_note),
		cmocka_unit_test(percentiles_are_within_their_stated_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
