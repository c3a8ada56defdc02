/* Blame on scripted records, where the right answer is known to the nanosecond. */
#include "analyzer/query/explain.h"
#include "analyzer/query/waits.h"
#include "common/loops.h"
#include "tests/unit/model_script.h"

#define START 1000
#define END 2000

enum {
	IDLE,
	SUBJECT = 101,
	HOLDER,
	THIRD,
	FOURTH
};

struct script {
	struct qp_model *model;
	struct qp_host_store *store;
	struct qp_explanation *explanation;
	GPtrArray *waits;
};

static int set_up(void **state)
{
	struct script *script = *state = g_new0(struct script, 1);
	script->model = qp_model_create(NULL);
	qp_model_use_scheduler(script->model, QP_SCHEDULER_LTTNG);
	struct qp_store_plan plan = { 1000, .sampling_ns = 1 };
	script->store = qp_host_store_create(script->model, &plan);
	return 0;
}

static int tear_down(void **state)
{
	struct script *script = *state;
	g_clear_pointer(&script->waits, g_ptr_array_unref);
	g_clear_pointer(&script->explanation, qp_explanation_destroy);
	qp_host_store_destroy(script->store);
	qp_model_destroy(script->model);
	g_free(script);
	return 0;
}

/* SUBJECT runs on CPU 0 from the start, and `beside` on CPU 1. */
static struct qp_model *begin(void **state, int32_t beside)
{
	struct qp_model *model = ((struct script *)*state)->model;
	add_switch(model, START, 0, IDLE, QP_SWITCH_RUNNABLE, SUBJECT);
	add_switch(model, START, 1, IDLE, QP_SWITCH_RUNNABLE, beside);
	return model;
}

static void add_wake_by(struct qp_model *model, uint64_t time_ns, int32_t tid, int32_t waker,
			enum qp_context context)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_WAKE, 1, tid);
	record.wake.context = context;
	record.wake.names_waker = true;
	record.wake.waker_tid = waker;
	qp_model_add(model, &record);
}

/* SUBJECT is blocked from 1100 to 1600, and runs again at once. */
static void add_wait(struct qp_model *model, int32_t waker, enum qp_context context)
{
	add_switch(model, 1100, 0, SUBJECT, QP_SWITCH_SLEEP, IDLE);
	add_wake_by(model, 1600, SUBJECT, waker, context);
	add_switch(model, 1600, 0, IDLE, QP_SWITCH_RUNNABLE, SUBJECT);
}

static void add_interrupt(struct qp_model *model, int32_t cpu, enum qp_context context,
			  int32_t number, struct qp_interval during)
{
	struct qp_record record = record_at(during.begin_ns, QP_RECORD_INTERRUPT_ENTER, cpu, 0);
	record.interrupt.context = context;
	record.interrupt.number = number;
	qp_model_add(model, &record);
	record.kind = QP_RECORD_INTERRUPT_EXIT;
	record.time_ns = during.end_ns;
	qp_model_add(model, &record);
}

static void add_syscall(struct qp_model *model, uint64_t time_ns, int32_t tid, const char *name)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_SYSCALL_ENTER, QP_NO_CPU, tid);
	record.syscall = g_intern_string(name);
	qp_model_add(model, &record);
}

static void add_requeue(struct qp_model *model, uint64_t time_ns, int32_t from_cpu, int32_t to_cpu)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_MIGRATE, to_cpu, SUBJECT);
	record.migrate.from_cpu = from_cpu;
	record.migrate.to_cpu = to_cpu;
	qp_model_add(model, &record);
}

/* Explains all of SUBJECT's time, and sums everybody's waits. */
static const struct script *judge(void **state)
{
	struct script *script = *state;
	qp_model_advance(script->model, END);
	qp_model_finish(script->model);
	assert_true(qp_host_store_finish(script->store, NULL));
	struct qp_blame_sum *sum = qp_blame_sum_create();
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(script->model))
		if (thread->tid == SUBJECT)
			qp_explain(script->store, thread, 0, (struct qp_interval){ START, END },
				   sum);
	script->explanation = qp_blame_sum_finish(sum);
	script->waits = qp_waits_sum(script->store);

	uint64_t all_ns = 0;
	QP_FOR_EACH(const struct qp_cause, cause, script->explanation->causes)
		all_ns += cause->ns;
	assert_int_equal(all_ns, END - START);
	return script;
}

static uint64_t blamed(const struct script *script, enum qp_cause_kind kind, int32_t tid)
{
	uint64_t ns = 0;
	QP_FOR_EACH(const struct qp_cause, cause, script->explanation->causes)
		ns += cause->kind == kind && cause->thread->tid == tid ? cause->ns : 0;
	return ns;
}

static const struct qp_wait *wait_of(const struct script *script, int32_t tid,
				     enum qp_cause_kind kind, int32_t other)
{
	QP_FOR_EACH(const struct qp_wait, wait, script->waits)
		if (wait->blame.thread->tid == tid && wait->blame.kind == kind &&
		    (wait->blame.other ? wait->blame.other->tid : 0) == other)
			return wait;
	fail_msg("thread %d has no wait of the kind %s", tid, qp_cause_kind_name(kind));
	abort();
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

static void a_server_that_awaits_its_next_request_is_idle(void **state)
{
	const struct script *script = judge_sleep_behind(state, "epoll_wait");
	assert_true(wait_of(script, SUBJECT, QP_CAUSE_WAIT, HOLDER)->idle);
	assert_true(wait_of(script, HOLDER, QP_CAUSE_TIMER, 0)->idle);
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

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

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
		SCRIPTED(a_server_that_awaits_its_next_request_is_idle),
		SCRIPTED(a_wait_for_a_disk_is_not_idle),
		SCRIPTED(interrupts_and_a_slow_wake_up_are_not_own_code),
		SCRIPTED(lost_events_blame_nobody),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
