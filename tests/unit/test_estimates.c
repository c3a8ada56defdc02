/* How the model turns samples into times. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/model/model.h"

#define TID 7

static struct qp_model *model;

static struct qp_function *function(char name)
{
	return qp_functions_code(qp_model_functions(model), NULL, name, name);
}

static void add(uint64_t time_ns, struct qp_record record)
{
	record.time_ns = time_ns;
	record.thread = (struct qp_thread_id){ TID, TID, 0 };
	qp_model_add(model, &record);
}

static void run(uint64_t time_ns, int32_t cpu)
{
	add(time_ns, (struct qp_record){ .kind = QP_RECORD_SWITCH_IN, .cpu = cpu });
}

static void leave(uint64_t time_ns, int32_t cpu, enum qp_switch_reason reason)
{
	add(time_ns, (struct qp_record){
			     .kind = QP_RECORD_SWITCH_OUT, .cpu = cpu, .switched.reason = reason });
}

/* Each letter is a function, outermost first. */
static void sample(uint64_t time_ns, enum qp_sample_kind kind, const char *stack)
{
	struct qp_sample *taken = qp_sample_create(kind, strlen(stack));
	for (uint32_t i = 0; i < taken->depth; i++)
		taken->frames[i].function = function(stack[i]);
	add(time_ns,
	    (struct qp_record){ .kind = QP_RECORD_SAMPLE, .cpu = QP_NO_CPU, .sample = taken });
}

static void step(uint64_t time_ns, enum qp_step_kind kind, char name)
{
	add(time_ns, (struct qp_record){ .kind = QP_RECORD_STEP,
					 .cpu = QP_NO_CPU,
					 .single = { kind, .function = function(name) } });
}

static void assert_total(char name, uint64_t running_ns, uint64_t ready_ns, uint64_t blocked_ns)
{
	const struct qp_times *total = &function(name)->figures.total;
	assert_int_equal(total->ns[QP_RUNNING], running_ns);
	assert_int_equal(total->ns[QP_READY], ready_ns);
	assert_int_equal(total->ns[QP_BLOCKED], blocked_ns);
	assert_int_equal(total->ns[QP_UNKNOWN], 0);
}

/* It computes in c, and sleeps twice in w; the second sleep has no sample of its own. */
static void compute_and_sleep(struct qp_selection selection)
{
	model = qp_model_create(&selection);
	qp_model_use_scheduler(model, QP_SCHEDULER_PERF_SWITCH);
	run(100, 0);
	sample(100, QP_SAMPLE_RUNNING, "mc");
	leave(200, 0, QP_SWITCH_SLEEP);
	sample(201, QP_SAMPLE_WAITING, "mw");
	run(500, 1);
	leave(550, 1, QP_SWITCH_RUNNABLE);
	run(560, 1);
	leave(600, 1, QP_SWITCH_SLEEP);
	run(900, 1);
	sample(910, QP_SAMPLE_RUNNING, "mrr");
	leave(1000, 1, QP_SWITCH_DEAD);
	qp_model_finish(model);
}

static void waits_go_to_their_place_and_running_to_the_last_tick(G_GNUC_UNUSED void **state)
{
	compute_and_sleep((struct qp_selection){ 0 });
	assert_total('c', 200, 10, 0);
	assert_total('w', 0, 0, 600);
	assert_total('r', 90, 0, 0);
	assert_total('m', 290, 10, 600);
	assert_int_equal(function('w')->figures.migrations, 1);
	assert_int_equal(function('r')->figures.samples, 1);
	assert_int_equal(function('m')->figures.samples, 3);
	assert_true(qp_figures_are_estimated(&function('m')->figures));
	qp_model_destroy(model);
}

static void a_range_cuts_the_estimates(G_GNUC_UNUSED void **state)
{
	compute_and_sleep((struct qp_selection){ .begin = { QP_BOUND_ABSOLUTE, 400 },
						 .end = { QP_BOUND_ABSOLUTE, 520 } });
	assert_total('w', 0, 0, 100);
	assert_total('c', 20, 0, 0);
	assert_int_equal(function('m')->figures.samples, 0);
	qp_model_destroy(model);
}

static void samples_never_change_a_recorded_function(G_GNUC_UNUSED void **state)
{
	model = qp_model_create(NULL);
	qp_model_use_scheduler(model, QP_SCHEDULER_PERF_SWITCH);
	run(100, 0);
	sample(100, QP_SAMPLE_RUNNING, "mf"); /* in its prologue */
	step(110, QP_STEP_ENTER, 'f');
	sample(150, QP_SAMPLE_RUNNING, "mfuv");
	step(210, QP_STEP_EXIT, 'f');
	leave(250, 0, QP_SWITCH_DEAD);
	qp_model_finish(model);
	assert_total('f', 100, 0, 0);
	assert_int_equal(function('f')->figures.self.ns[QP_RUNNING], 100);
	g_autoptr(GList) parts = qp_model_self_parts(model);
	assert_int_equal(g_list_length(parts), 1);
	assert_ptr_equal(((struct qp_self_part *)parts->data)->callee, function('u'));
	qp_model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(waits_go_to_their_place_and_running_to_the_last_tick),
		cmocka_unit_test(a_range_cuts_the_estimates),
		cmocka_unit_test(samples_never_change_a_recorded_function),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
