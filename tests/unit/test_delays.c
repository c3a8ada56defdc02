/* Page faults, kernel time, throttling, late timers, local senders and locks, on scripted records.
 */
#include <linux/futex.h>

#include "analyzer/query/locks.h"
#include "common/duration.h"
#include "tests/unit/blame_script.h"

#define NET_RX 3
#define NICE_0 20
#define FIFO_80 (-81)

static const struct qp_cause *cause_of(const struct script *script, enum qp_cause_kind kind)
{
	QP_FOR_EACH(const struct qp_cause, cause, script->explanation->causes)
		if (cause->kind == kind)
			return cause;
	fail_msg("there is no cause of the kind %s", qp_cause_kind_name(kind));
	abort();
}

/* SUBJECT is in function 1 throughout, and in function 2 from `begin_ns` to `end_ns`. */
static void add_calls(struct qp_model *model, uint64_t begin_ns, uint64_t end_ns)
{
	const struct qp_step steps[] = {
		{ START, QP_STEP_ENTER, .function = function_number(model, 1) },
		{ begin_ns, QP_STEP_ENTER, .function = function_number(model, 2) },
		{ end_ns, QP_STEP_EXIT, .function = function_number(model, 2) },
		{ END, QP_STEP_EXIT, .function = function_number(model, 1) },
	};
	add_steps(model, SUBJECT, steps, G_N_ELEMENTS(steps));
}

static void add_fault(struct qp_model *model, uint64_t end_ns, uint64_t ns, bool major)
{
	struct qp_record record = record_at(end_ns, QP_RECORD_FAULT, 0, SUBJECT);
	record.fault.ns = ns;
	record.fault.counted = (struct qp_faults){ 1, major };
	qp_model_add(model, &record);
}

static void faults_are_counted_at_their_stack_and_hold_their_waits(void **state)
{
	struct qp_model *model = begin(state, THIRD);
	add_calls(model, 1010, 1700);
	add_fault(model, 1005, 3, false);
	add_fault(model, 1050, 30, false);
	add_interrupt(model, 1, QP_CONTEXT_IRQ, 25, (struct qp_interval){ 1590, 1610 });
	add_wait(model, THIRD, QP_CONTEXT_UNKNOWN);
	add_fault(model, 1620, 540, true);
	const struct script *script = judge(state);
	const struct qp_cause *cause = cause_of(script, QP_CAUSE_PAGE_FAULT);
	assert_int_equal(cause->ns, 1620 - 1020);
	assert_int_equal(cause->faults.count, 2);
	assert_int_equal(cause->faults.major, 1);
	assert_ptr_equal(cause->stack->function, function_number(model, 2));
	assert_int_equal(function_number(model, 2)->figures.faults.count, 2);
	assert_int_equal(function_number(model, 1)->figures.faults.count, 1);
	uint64_t waits_ns = 0;
	QP_FOR_EACH(const struct qp_wait, wait, script->waits)
		waits_ns += wait->blame.kind == QP_CAUSE_PAGE_FAULT && !wait->idle ? wait->ns : 0;
	assert_int_equal(waits_ns, 603);
}

static void add_tick(struct qp_model *model, uint64_t time_ns, const char *syscall, bool continues)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_KERNEL_TICK, 0, SUBJECT);
	record.tick.ns = 100;
	record.tick.syscall = g_intern_string(syscall);
	record.tick.continues = continues;
	qp_model_add(model, &record);
}

static void ticks_in_a_row_are_kernel_time_and_a_lone_one_is_not(void **state)
{
	struct qp_model *model = begin(state, THIRD);
	add_calls(model, 1340, 1700);
	add_tick(model, 1200, "write", false);
	add_tick(model, 1400, "write", false);
	add_tick(model, 1500, "write", true);
	add_tick(model, 1600, "write", true);
	add_tick(model, 1800, "clock_gettime", false);
	add_tick(model, 1900, "clock_gettime", true);
	add_fault(model, 1550, 10, false);
	const struct script *script = judge(state);
	const struct qp_cause *cause = cause_of(script, QP_CAUSE_KERNEL);
	assert_int_equal(blamed(script, QP_CAUSE_KERNEL, SUBJECT), 1600 - 1340 - 10);
	assert_string_equal(cause->syscall, "write");
	assert_true(cause->time_is_estimated);
	assert_ptr_equal(cause->stack->function, function_number(model, 2));
	assert_int_equal(wait_of(script, SUBJECT, QP_CAUSE_KERNEL, 0)->ns, cause->ns);
}

static void a_preemption_does_not_part_the_ticks_of_one_call(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_tick(model, 1200, "write", false);
	add_switch(model, 1230, 0, SUBJECT, QP_SWITCH_RUNNABLE, THIRD);
	add_switch(model, 1500, 0, THIRD, QP_SWITCH_RUNNABLE, SUBJECT);
	add_tick(model, 1600, "write", true);
	add_switch(model, 1630, 0, SUBJECT, QP_SWITCH_RUNNABLE, THIRD);
	add_switch(model, 1700, 0, THIRD, QP_SWITCH_RUNNABLE, SUBJECT);
	add_tick(model, 1750, "write", false);
	assert_int_equal(blamed(judge(state), QP_CAUSE_KERNEL, SUBJECT), 130 + 100);
}

static void the_faults_of_a_stall_are_not_the_functions(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	const struct qp_step steps[] = {
		{ 1100, QP_STEP_ENTER, .function = function_number(model, 1) },
		{ 1200, QP_STEP_STALL, .value = 100 },
		{ 1300, QP_STEP_EXIT, .function = function_number(model, 1) },
	};
	add_steps(model, SUBJECT, steps, G_N_ELEMENTS(steps));
	add_fault(model, 1150, 20, false);
	add_fault(model, 1250, 20, false);
	assert_int_equal(cause_of(judge(state), QP_CAUSE_PAGE_FAULT)->faults.count, 1);
	assert_int_equal(function_number(model, 1)->figures.faults.count, 1);
}

static void add_switch_of(struct qp_model *model, uint64_t time_ns, int32_t out, int32_t in,
			  int32_t subjects_priority)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_SWITCH_OUT, 0, out);
	record.switched.priority = out == SUBJECT ? subjects_priority : NICE_0;
	qp_model_add(model, &record);
	record = record_at(time_ns, QP_RECORD_SWITCH_IN, 0, in);
	record.switched.priority = in == SUBJECT ? subjects_priority : NICE_0;
	qp_model_add(model, &record);
}

static void add_ready(struct qp_model *model, uint64_t begin_ns, uint64_t end_ns, int32_t other,
		      int32_t priority)
{
	add_switch_of(model, begin_ns, SUBJECT, other, priority);
	add_switch_of(model, end_ns, other, SUBJECT, priority);
}

static void add_limit(struct qp_model *model, uint64_t time_ns, enum qp_limit_kind kind,
		      uint64_t throttled_ns)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_LIMIT, QP_NO_CPU, SUBJECT);
	record.throttle.limit = (struct qp_cpu_limit){ kind, 20000000, .period_ns = 100000000 };
	record.throttle.throttled_ns = throttled_ns;
	qp_model_add(model, &record);
}

static void a_runnable_thread_that_gives_way_to_the_idle_task_is_throttled(void **state)
{
	add_ready(begin(state, HOLDER), 1100, 1600, IDLE, NICE_0);
	const struct qp_cause *cause = cause_of(judge(state), QP_CAUSE_THROTTLED);
	assert_int_equal(cause->ns, 500);
	assert_int_equal(cause->limit->allowed_ns, 0);
}

static void a_lower_class_does_not_preempt_a_real_time_thread(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_limit(model, START, QP_LIMIT_REAL_TIME, 0);
	add_ready(model, 1100, 1600, THIRD, FIFO_80);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_THROTTLED, SUBJECT), 500);
	assert_int_equal(cause_of(script, QP_CAUSE_THROTTLED)->limit->kind, QP_LIMIT_REAL_TIME);
	assert_int_equal(cause_of(script, QP_CAUSE_THROTTLED)->limit->allowed_ns, 20000000);
}

static void the_cgroups_count_clears_the_thread_that_ran_meanwhile(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_limit(model, START, QP_LIMIT_CGROUP, 0);
	add_ready(model, 1050, 1080, THIRD, NICE_0);
	add_ready(model, 1100, 1620, THIRD, NICE_0);
	add_ready(model, 1650, 1750, THIRD, NICE_0);
	add_limit(model, 1700, QP_LIMIT_CGROUP, 500);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_THROTTLED, SUBJECT), 500);
	assert_int_equal(blamed(script, QP_CAUSE_READY, SUBJECT), 30 + 20 + 50);
	assert_int_equal(blamed(script, QP_CAUSE_PREEMPTED, THIRD), 50);
	assert_int_equal(wait_of(script, SUBJECT, QP_CAUSE_THROTTLED, 0)->blame.limit->period_ns,
			 100000000);
}

static void nobody_is_blamed_before_a_limit_is_found(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_ready(model, 1100, 1400, THIRD, NICE_0);
	add_limit(model, 1500, QP_LIMIT_CGROUP, 500);
	add_ready(model, 1600, 1700, THIRD, NICE_0);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_READY, SUBJECT), 300);
	assert_int_equal(blamed(script, QP_CAUSE_PREEMPTED, THIRD), 100);
}

static void count_throttled(void *sum, const struct qp_delay *delay)
{
	*(uint64_t *)sum += delay->is_in_doubt ? 0 : delay->end_ns - delay->begin_ns;
}

static void a_recorder_that_is_held_up_misses_no_throttling(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	static const struct qp_observer observer = { .on_delay = count_throttled };
	static uint64_t throttled_ns;
	qp_model_observe(model, &observer, &throttled_ns);
	add_limit(model, START, QP_LIMIT_CGROUP, 0);
	qp_model_advance(model, END);
	for (uint64_t period = 0; period < 10; period++)
		add_ready(model, (100 * period + 20) * QP_MS, 100 * (period + 1) * QP_MS, THIRD,
			  NICE_0);
	qp_model_advance(model, 1001 * QP_MS);
	add_limit(model, 1002 * QP_MS, QP_LIMIT_CGROUP, 800 * QP_MS);
	qp_model_advance(model, 1040 * QP_MS);
	assert_int_equal(throttled_ns, 800 * QP_MS);
}

static void a_span_that_outlasts_its_count_does_not_take_the_next(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_limit(model, START, QP_LIMIT_CGROUP, 0);
	add_ready(model, 1100, 1520, THIRD, NICE_0);
	add_limit(model, 1510, QP_LIMIT_CGROUP, 400);
	add_ready(model, 1600, 1900, THIRD, NICE_0);
	add_limit(model, 1950, QP_LIMIT_CGROUP, 300);
	assert_int_equal(blamed(judge(state), QP_CAUSE_THROTTLED, SUBJECT), 700);
}

static void a_limit_that_was_not_reached_excuses_no_preemption(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_limit(model, START, QP_LIMIT_CGROUP, 0);
	struct qp_record record = record_at(START, QP_RECORD_DESCRIBE, QP_NO_CPU, THIRD);
	record.policy = QP_POLICY_BATCH;
	qp_model_add(model, &record);
	add_ready(model, 1100, 1600, THIRD, NICE_0 + 5);
	const struct qp_cause *cause = cause_of(judge(state), QP_CAUSE_PREEMPTED);
	assert_int_equal(cause->ns, 500);
	assert_int_equal(cause->longest->blame.other_policy, QP_POLICY_BATCH);
	assert_int_equal(cause->longest->blame.priority, NICE_0 + 5);
}

static void a_late_timer_is_apart_from_the_sleep(void **state)
{
	struct qp_model *model = begin(state, THIRD);
	add_switch(model, 1100, 0, SUBJECT, QP_SWITCH_SLEEP, IDLE);
	struct qp_record record = record_at(1600, QP_RECORD_WAKE, 0, SUBJECT);
	record.wake.context = QP_CONTEXT_TIMER;
	record.wake.late_ns = 380;
	qp_model_add(model, &record);
	add_switch(model, 1600, 0, IDLE, QP_SWITCH_RUNNABLE, SUBJECT);
	const struct script *script = judge(state);
	assert_int_equal(blamed(script, QP_CAUSE_TIMER, SUBJECT), 120);
	assert_int_equal(blamed(script, QP_CAUSE_TIMER_LATE, SUBJECT), 380);
}

/* HOLDER has CPU 1, where a NET_RX softirq that was raised at this time wakes SUBJECT. */
static const struct script *judge_packet(void **state, uint64_t raised_ns)
{
	struct qp_model *model = begin(state, HOLDER);
	add_interrupt(model, 1, QP_CONTEXT_TIMER, -1, (struct qp_interval){ 1010, 1011 });
	add_interrupt(model, 1, QP_CONTEXT_IRQ, 25, (struct qp_interval){ 1560, 1570 });
	struct qp_record record = record_at(raised_ns, QP_RECORD_SOFTIRQ_RAISE, 1, 0);
	record.interrupt.number = NET_RX;
	qp_model_add(model, &record);
	add_interrupt(model, 1, QP_CONTEXT_SOFTIRQ, NET_RX, (struct qp_interval){ 1590, 1610 });
	add_wait(model, HOLDER, QP_CONTEXT_UNKNOWN);
	return judge(state);
}

static void a_local_packet_leads_to_its_sender(void **state)
{
	assert_int_equal(wait_of(judge_packet(state, 1580), SUBJECT, QP_CAUSE_WAIT, HOLDER)->ns,
			 500);
}

static void a_packet_from_a_device_does_not(void **state)
{
	assert_int_equal(blamed(judge_packet(state, 1565), QP_CAUSE_IO, SUBJECT), 500);
}

static void add_backtrace(struct qp_model *model, uint64_t time_ns, int32_t tid, uint64_t number)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_BACKTRACE, QP_NO_CPU, tid);
	record.sample = qp_sample_create(QP_SAMPLE_WAITING, 1);
	record.sample->frames[0].function = function_number(model, number);
	qp_model_add(model, &record);
}

static void a_backtrace_holds_only_at_its_own_time(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_backtrace(model, 1100, SUBJECT, 7);
	add_backtrace(model, 1500, HOLDER, 8);
	add_wait(model, HOLDER, QP_CONTEXT_THREAD);
	const struct qp_blame *blame =
		&wait_of(judge(state), SUBJECT, QP_CAUSE_WAIT, HOLDER)->blame;
	assert_ptr_equal(blame->stack->function, function_number(model, 7));
	assert_null(blame->other_stack);
}

static void a_wait_in_a_dropped_function_names_it(void **state)
{
	struct qp_model *model = begin(state, HOLDER);
	add_calls(model, 1010, 1700);
	function_number(model, 7)->is_dropped = true;
	add_backtrace(model, 1100, SUBJECT, 7);
	add_wait(model, HOLDER, QP_CONTEXT_TIMER);
	const struct qp_stack *stack = cause_of(judge(state), QP_CAUSE_TIMER)->stack;
	assert_ptr_equal(stack->function, function_number(model, 7));
	assert_ptr_equal(stack->caller->function, function_number(model, 2));
}

static void locks_are_told_from_counters(void **state)
{
	static const struct {
		uint64_t address;
		uint32_t operation, value;
	} waits[] = {
		{ 0x100, FUTEX_WAIT_PRIVATE, 2 },              /* a mutex */
		{ 0x100, FUTEX_WAIT_BITSET_PRIVATE, 2 },       /* the same, timed */
		{ 0x200, FUTEX_WAIT, FUTEX_WAITERS | HOLDER }, /* a robust one */
		{ 0x308, FUTEX_WAIT_BITSET_PRIVATE, 3 },       /* an rwlock's reader */
		{ 0x30c, FUTEX_WAIT_BITSET_PRIVATE, 3 },       /* and its writer */
		{ 0x404, FUTEX_WAIT_PRIVATE, 0 },              /* a barrier */
		{ 0x404, FUTEX_WAIT_PRIVATE, 2 },
		{ 0x404, FUTEX_WAIT_PRIVATE, 4 },
		{ 0x500, FUTEX_WAIT_BITSET_PRIVATE, 1 }, /* Rust's Condvar */
		{ 0x500, FUTEX_WAIT_BITSET_PRIVATE, 2 },
		{ 0x500, FUTEX_WAIT_BITSET_PRIVATE, 3 },
		{ 0x500, FUTEX_WAIT_BITSET_PRIVATE, 2 }, /* a mutex in its memory */
		{ 0x580, FUTEX_WAIT_PRIVATE,
		  2 }, /* a barrier that is first seen in its second round */
		{ 0x580, FUTEX_WAIT_PRIVATE, 4 },
		{ 0x600, FUTEX_WAIT_BITSET_PRIVATE, UINT32_MAX }, /* a parked thread */
		{ 0x700, FUTEX_WAIT_BITSET, HOLDER },             /* a join */
	};
	struct qp_model *model = begin(state, HOLDER);
	for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
		uint64_t time_ns = 1100 + 50 * i;
		struct qp_record record = record_at(time_ns, QP_RECORD_SYSCALL_ENTER, 0, SUBJECT);
		record.syscall = "futex";
		record.futex.address = waits[i].address;
		record.futex.operation = waits[i].operation;
		record.futex.value = waits[i].value;
		qp_model_add(model, &record);
		add_switch(model, time_ns, 0, SUBJECT, QP_SWITCH_SLEEP, IDLE);
		add_wake_by(model, time_ns + 10, SUBJECT, HOLDER, QP_CONTEXT_THREAD);
		add_switch(model, time_ns + 10, 0, IDLE, QP_SWITCH_RUNNABLE, SUBJECT);
		record = record_at(time_ns + 10, QP_RECORD_SYSCALL_EXIT, 0, SUBJECT);
		qp_model_add(model, &record);
	}
	g_autoptr(GPtrArray) locks = qp_locks_sum(judge(state)->store);
	const uint64_t expected[][2] = { { 0x100, 2 }, { 0x200, 1 }, { 0x308, 2 }, { 0x500, 1 } };
	assert_int_equal(locks->len, G_N_ELEMENTS(expected));
	for (guint i = 0; i < locks->len; i++) {
		const struct qp_lock *lock = locks->pdata[i];
		const struct qp_lock_place *releaser = lock->releasers->pdata[0];
		assert_int_equal(lock->address, expected[i][0]);
		assert_int_equal(lock->waited.count, expected[i][1]);
		assert_int_equal(releaser->waited.ns, 10 * expected[i][1]);
		assert_int_equal(releaser->thread->tid, HOLDER);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED(faults_are_counted_at_their_stack_and_hold_their_waits),
		SCRIPTED(ticks_in_a_row_are_kernel_time_and_a_lone_one_is_not),
		SCRIPTED(a_preemption_does_not_part_the_ticks_of_one_call),
		SCRIPTED(the_faults_of_a_stall_are_not_the_functions),
		SCRIPTED(a_runnable_thread_that_gives_way_to_the_idle_task_is_throttled),
		SCRIPTED(a_lower_class_does_not_preempt_a_real_time_thread),
		SCRIPTED(the_cgroups_count_clears_the_thread_that_ran_meanwhile),
		SCRIPTED(nobody_is_blamed_before_a_limit_is_found),
		SCRIPTED(a_recorder_that_is_held_up_misses_no_throttling),
		SCRIPTED(a_span_that_outlasts_its_count_does_not_take_the_next),
		SCRIPTED(a_limit_that_was_not_reached_excuses_no_preemption),
		SCRIPTED(a_late_timer_is_apart_from_the_sleep),
		SCRIPTED(a_local_packet_leads_to_its_sender),
		SCRIPTED(a_packet_from_a_device_does_not),
		SCRIPTED(a_backtrace_holds_only_at_its_own_time),
		SCRIPTED(a_wait_in_a_dropped_function_names_it),
		SCRIPTED(locks_are_told_from_counters),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
