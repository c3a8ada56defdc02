/* Blame on scripted records, where the right answer is known to the nanosecond. */
#include "tests/unit/blame_script.h"

static void add_requeue(struct qp_model *model, uint64_t time_ns, int32_t from_cpu, int32_t to_cpu)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_MIGRATE, to_cpu, SUBJECT);
	record.migrate.from_cpu = from_cpu;
	record.migrate.to_cpu = to_cpu;
	qp_model_add(model, &record);
}

static void name_threads(struct qp_model *model)
{
	for (int32_t tid = SUBJECT; tid <= FOURTH; tid++) {
		g_autofree char *name = g_strdup_printf("thread %d", tid);
		struct qp_record record = record_at(START, QP_RECORD_NAME, QP_NO_CPU, tid);
		record.name = name;
		qp_model_add(model, &record);
	}
}

static void a_wait_is_followed_through_the_wakers_own_delay(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_switch(model, 1200, 1, HOLDER, QP_SWITCH_RUNNABLE, THIRD);
	add_switch(model, 1500, 1, THIRD, QP_SWITCH_SLEEP, HOLDER);
	add_wait(model, HOLDER, QP_CONTEXT_THREAD);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_OWN_CODE, SUBJECT), 500);
	assert_int_equal(blamed(script, QP_CAUSE_THREAD, HOLDER), 200);
	assert_int_equal(blamed(script, QP_CAUSE_PREEMPTED, THIRD), 300);
	assert_int_equal(wait_of(script, SUBJECT, QP_CAUSE_WAIT, HOLDER)->ns, 500);
}

static void the_thread_that_an_interrupt_hit_woke_nobody(void **state)
{
	struct qp_model *model = begin(state, THIRD);
	add_interrupt(model, 1, QP_CONTEXT_IRQ, 25, (struct qp_interval){ 1590, 1610 });
	add_wait(model, THIRD, QP_CONTEXT_UNKNOWN);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_IO, SUBJECT), 500);
	assert_string_equal(wait_of(script, SUBJECT, QP_CAUSE_IO, 0)->blame.device, "irq 25");
}

static void without_interrupt_events_nobody_is_blamed(void **state)
{
	add_wait(begin(state, THIRD), THIRD, QP_CONTEXT_UNKNOWN);
	assert_int_equal(blamed(judge(state), QP_CAUSE_BLOCKED, SUBJECT), 500);
}

static void the_event_names_the_waker_and_not_the_last_switch(void **state)
{
	add_wait(begin(state, THIRD), HOLDER, QP_CONTEXT_THREAD);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_THREAD, THIRD), 0);
	assert_int_equal(wait_of(script, SUBJECT, QP_CAUSE_WAIT, HOLDER)->ns, 500);
}

static void two_requeues_blame_the_occupant_of_each_queue(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	name_threads(model);
	add_switch(model, START, 2, IDLE, QP_SWITCH_RUNNABLE, FOURTH);
	add_switch(model, 1100, 0, SUBJECT, QP_SWITCH_RUNNABLE, THIRD);
	add_requeue(model, 1200, 0, 1);
	add_requeue(model, 1400, 1, 2);
	add_switch(model, 1700, 2, FOURTH, QP_SWITCH_SLEEP, SUBJECT);
	const struct script *script = judge(state);
	const int32_t culprits[] = { THIRD, HOLDER, FOURTH };
	for (size_t i = 0; i < G_N_ELEMENTS(culprits); i++) {
		assert_int_equal(blamed(script, QP_CAUSE_PREEMPTED, culprits[i]), 100 * (i + 1));
		assert_int_equal(wait_of(script, SUBJECT, QP_CAUSE_PREEMPTED, culprits[i])->ns,
				 100 * (i + 1));
	}
	/* Its own code is the largest single cause, but preemption is the largest kind. */
	assert_int_equal(blamed(script, QP_CAUSE_OWN_CODE, SUBJECT), 400);
	assert_int_equal(script->explanation->largest_kind, QP_CAUSE_PREEMPTED);
}

static void a_sample_is_not_the_wakers_stack(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	struct qp_record record = record_at(1050, QP_RECORD_SAMPLE, 1, HOLDER);
	record.sample = qp_sample_create(QP_SAMPLE_RUNNING, 1);
	record.sample->frames[0].function = function_number(model, 7);
	qp_model_add(model, &record);
	add_wait(model, HOLDER, QP_CONTEXT_THREAD);
	const struct script *script = judge(state);
	assert_null(wait_of(script, SUBJECT, QP_CAUSE_WAIT, HOLDER)->blame.other_stack);
	assert_int_equal(blamed(script, QP_CAUSE_THREAD, HOLDER), 500);
	QP_FOR_EACH(const struct qp_cause, cause, script->explanation->causes)
		assert_int_equal(cause->estimated, cause->thread->tid == HOLDER);
}

/* HOLDER sleeps from 1200 to 1500, and then ends SUBJECT's wait in that system call. */
static const struct script *judge_sleep_behind(void **state, const char *syscall)
{
	struct qp_model *model = begin(state, HOLDER);
	add_syscall(model, 1090, SUBJECT, syscall);
	add_syscall(model, 1190, HOLDER, "clock_nanosleep");
	add_switch(model, 1200, 1, HOLDER, QP_SWITCH_SLEEP, IDLE);
	add_wake_by(model, 1500, HOLDER, IDLE, QP_CONTEXT_TIMER);
	add_switch(model, 1500, 1, IDLE, QP_SWITCH_RUNNABLE, HOLDER);
	add_wait(model, HOLDER, QP_CONTEXT_THREAD);
	return judge(state);
}

static void a_sleep_under_a_contended_lock_is_not_idle(void **state)
{
	const struct script *script = judge_sleep_behind(state, "futex_lock");
	assert_int_equal(blamed(script, QP_CAUSE_TIMER, HOLDER), 300);
	assert_false(wait_of(script, HOLDER, QP_CAUSE_TIMER, 0)->idle);
}

static void nor_is_the_late_end_of_another_sleep_there(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_syscall(model, 1010, HOLDER, "clock_nanosleep");
	add_switch(model, 1020, 1, HOLDER, QP_SWITCH_SLEEP, IDLE);
	struct qp_record late = record_at(1080, QP_RECORD_WAKE, 1, HOLDER);
	late.wake.context = QP_CONTEXT_TIMER;
	late.wake.late_ns = 40;
	qp_model_add(model, &late);
	add_switch(model, 1080, 1, IDLE, QP_SWITCH_RUNNABLE, HOLDER);
	add_syscall(model, 1090, SUBJECT, "futex_lock");
	add_syscall(model, 1190, HOLDER, "clock_nanosleep");
	add_switch(model, 1200, 1, HOLDER, QP_SWITCH_SLEEP, IDLE);
	add_wake_by(model, 1500, HOLDER, IDLE, QP_CONTEXT_TIMER);
	add_switch(model, 1500, 1, IDLE, QP_SWITCH_RUNNABLE, HOLDER);
	add_wait(model, HOLDER, QP_CONTEXT_THREAD);
	assert_false(wait_of(judge(state), HOLDER, QP_CAUSE_TIMER_LATE, 0)->idle);
}

static void a_server_that_awaits_its_next_request_is_idle(void **state)
{
	const struct script *script = judge_sleep_behind(state, "epoll_wait");
	assert_true(wait_of(script, SUBJECT, QP_CAUSE_WAIT, HOLDER)->idle);
	assert_true(wait_of(script, HOLDER, QP_CAUSE_TIMER, 0)->idle);
}

/* SUBJECT is in main, whose one call waits so often, with or without a call before each wait. */
static bool is_idle_in_long_call(void **state, const char *syscall, unsigned waits, bool works)
{
	tear_down(state);
	set_up(state);
	struct qp_model *model = begin(state, THIRD);
	struct qp_function *outer = function_number(model, 1), *work = function_number(model, 3);
	outer->name = g_strdup("main");
	const struct qp_step entries[] = {
		{ START + 1, QP_STEP_ENTER, .function = outer },
		{ START + 2, QP_STEP_ENTER, .function = function_number(model, 2) },
	};
	add_steps(model, SUBJECT, entries, G_N_ELEMENTS(entries));
	uint64_t turn_ns = 900 / waits;
	for (uint64_t at_ns = START + 10; waits--; at_ns += turn_ns) {
		const struct qp_step call[] = { { at_ns, QP_STEP_ENTER, .function = work },
						{ at_ns + 1, QP_STEP_EXIT, .function = work } };
		if (works)
			add_steps(model, SUBJECT, call, G_N_ELEMENTS(call));
		if (syscall)
			add_syscall(model, at_ns + 2, SUBJECT, syscall);
		add_switch(model, at_ns + 3, 0, SUBJECT, QP_SWITCH_SLEEP, IDLE);
		add_wake_by(model, at_ns + turn_ns - 1, SUBJECT, IDLE, QP_CONTEXT_TIMER);
		add_switch(model, at_ns + turn_ns - 1, 0, IDLE, QP_SWITCH_RUNNABLE, SUBJECT);
	}
	const struct qp_step exits[] = { { END - 2, QP_STEP_EXIT, .function = NULL },
					 { END - 1, QP_STEP_EXIT, .function = NULL } };
	add_steps(model, SUBJECT, exits, G_N_ELEMENTS(exits));
	return wait_of(judge(state), SUBJECT, QP_CAUSE_TIMER, 0)->idle;
}

static void a_sleep_that_makes_a_call_fill_main_is_not_idle(void **state)
{
	assert_false(is_idle_in_long_call(state, "clock_nanosleep", 1, false));
	assert_false(is_idle_in_long_call(state, "clock_nanosleep", 1, true));
	assert_false(is_idle_in_long_call(state, "nanosleep", 3, false));
	assert_false(is_idle_in_long_call(state, NULL, 1, false));
}

static void a_loop_or_a_server_that_fills_main_is_idle(void **state)
{
	assert_true(is_idle_in_long_call(state, "clock_nanosleep", 3, true));
	assert_true(is_idle_in_long_call(state, "clock_nanosleep", 10, false));
	assert_true(is_idle_in_long_call(state, "epoll_wait", 1, false));
	assert_true(is_idle_in_long_call(state, "futex", 1, false));
}

/* The stack is given as the numbers of its functions, from the outermost, one digit each. */
static void add_sample(struct qp_model *model, uint64_t time_ns, enum qp_sample_kind kind,
		       const char *stack)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_SAMPLE, 2, FOURTH);
	record.sample = qp_sample_create(kind, (uint32_t)strlen(stack));
	for (size_t i = 0; stack[i]; i++)
		record.sample->frames[i].function = function_number(model, stack[i] - '0');
	qp_model_add(model, &record);
}

static uint64_t add_epoll(struct qp_model *model, uint64_t at_ns, const char *stack, uint64_t ns)
{
	add_syscall(model, at_ns, FOURTH, "epoll_wait");
	add_sample(model, at_ns, QP_SAMPLE_WAITING, stack);
	add_switch(model, at_ns, 2, FOURTH, QP_SWITCH_SLEEP, IDLE);
	add_wake_by(model, at_ns + ns, FOURTH, IDLE, QP_CONTEXT_TIMER);
	add_switch(model, at_ns + ns, 2, IDLE, QP_SWITCH_RUNNABLE, FOURTH);
	return at_ns + ns;
}

/* A sampled thread waits at depth 3, runs, and waits longer at depth 4. Gives the idle depths. */
static unsigned idle_depths(void **state, const char *running, unsigned shallow_waits)
{
	tear_down(state);
	set_up(state);
	struct qp_model *model = begin(state, THIRD);
	add_switch(model, START, 2, IDLE, QP_SWITCH_RUNNABLE, FOURTH);
	uint64_t at_ns = START;
	for (unsigned turn = 0; turn < 12; turn++) {
		if (turn < shallow_waits)
			at_ns = add_epoll(model, at_ns + 1, "129", 15);
		for (int tick = 0; tick < 5; tick++)
			add_sample(model, at_ns += 4, QP_SAMPLE_RUNNING, running);
		at_ns = add_epoll(model, at_ns + 1, "1349", 30);
	}
	const struct script *script = judge(state);
	unsigned depths = 0;
	QP_FOR_EACH(const struct qp_wait, wait, script->waits)
		if (wait->idle && wait->blame.thread->tid == FOURTH && wait->blame.stack)
			depths |= 1U << wait->blame.stack->depth;
	return depths;
}

static void a_lock_that_is_awaited_like_a_request_is_not_idle(void **state)
{
	assert_int_equal(idle_depths(state, "135", 12), 1 << 3);
	/* Two loops side by side, and a loop after a few waits at the start. */
	assert_int_equal(idle_depths(state, "125", 12), 1 << 3 | 1 << 4);
	assert_int_equal(idle_depths(state, "135", 2), 1 << 4);
}

static void a_wait_for_a_disk_is_not_idle(void **state)
{
	struct qp_model *model = begin(state, THIRD);
	add_syscall(model, 1090, SUBJECT, "fsync");
	add_interrupt(model, 1, QP_CONTEXT_IRQ, 25, (struct qp_interval){ 1590, 1610 });
	add_wait(model, THIRD, QP_CONTEXT_UNKNOWN);
	assert_false(wait_of(judge(state), SUBJECT, QP_CAUSE_IO, 0)->idle);
}

static void interrupts_and_a_slow_wake_up_are_not_own_code(void **state)
{
	struct qp_model *model = begin(state, THIRD);
	add_interrupt(model, 0, QP_CONTEXT_IRQ, 25, (struct qp_interval){ 1020, 1050 });
	add_switch(model, 1100, 0, SUBJECT, QP_SWITCH_SLEEP, IDLE);
	add_wake_by(model, 1600, SUBJECT, THIRD, QP_CONTEXT_TIMER);
	add_switch(model, 1670, 0, IDLE, QP_SWITCH_RUNNABLE, SUBJECT);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_INTERRUPT, SUBJECT), 30);
	assert_int_equal(blamed(script, QP_CAUSE_TIMER, SUBJECT), 500);
	assert_int_equal(blamed(script, QP_CAUSE_WAKEUP_LATENCY, SUBJECT), 70);
	assert_int_equal(blamed(script, QP_CAUSE_OWN_CODE, SUBJECT), 400);
}

static void lost_events_blame_nobody(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	struct qp_record gap = record_at(1300, QP_RECORD_SCHEDULER_GAP, QP_NO_CPU, 0);
	gap.until_ns = 1500;
	qp_model_add(model, &gap);
	add_wait(model, HOLDER, QP_CONTEXT_THREAD);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_BLOCKED, SUBJECT), 200);
	assert_int_equal(blamed(script, QP_CAUSE_UNKNOWN, SUBJECT), 300);
}

static void a_set_counts_each_thread_once(void **state G_GNUC_UNUSED)
{
	struct qp_thread_set sets[2] = { 0 };
	for (uint32_t serial = 0; serial < 600; serial++)
		for (int i = 0; i < 2; i++)
			qp_thread_set_add(&sets[i], &(struct qp_thread){
							    .serial = serial - serial % (2 + i) });
	assert_int_equal(sets[0].count, 300);
	assert_int_equal(sets[1].count, 200);
	qp_thread_set_merge(&sets[0], &sets[1]);
	assert_int_equal(sets[0].count, 400);
	qp_thread_set_clear(&sets[0]);
	qp_thread_set_clear(&sets[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED(a_wait_is_followed_through_the_wakers_own_delay),
		SCRIPTED(the_thread_that_an_interrupt_hit_woke_nobody),
		SCRIPTED(without_interrupt_events_nobody_is_blamed),
		SCRIPTED(the_event_names_the_waker_and_not_the_last_switch),
		SCRIPTED(two_requeues_blame_the_occupant_of_each_queue),
		SCRIPTED(a_sample_is_not_the_wakers_stack),
		SCRIPTED(a_sleep_under_a_contended_lock_is_not_idle),
		SCRIPTED(nor_is_the_late_end_of_another_sleep_there),
		SCRIPTED(a_server_that_awaits_its_next_request_is_idle),
		SCRIPTED(a_sleep_that_makes_a_call_fill_main_is_not_idle),
		SCRIPTED(a_loop_or_a_server_that_fills_main_is_idle),
		SCRIPTED(a_lock_that_is_awaited_like_a_request_is_not_idle),
		SCRIPTED(a_wait_for_a_disk_is_not_idle),
		SCRIPTED(interrupts_and_a_slow_wake_up_are_not_own_code),
		SCRIPTED(lost_events_blame_nobody),
		cmocka_unit_test(a_set_counts_each_thread_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
