/* The gate of `diff`, on seeded workloads: it must neither cry wolf nor miss a regression. */
#include <math.h>

#include "analyzer/query/diff.h"
#include "common/duration.h"
#include "tests/unit/model_script.h"

#define PAIRS 20
#define FUNCTIONS 6
#define MAX_TRACES 4

struct workload {
	unsigned calls;
	double slowdown; /* of the first function */
	double speed;    /* a factor for the whole run, as on a busier machine */
};

struct run {
	struct qp_model *model;
	GPtrArray *models;
	struct qp_spreads *spreads;
	struct qp_profile *profile;
};

/* Log-normal, with a standard deviation of 30%. */
static double draw_ns(GRand *random, double median_ns)
{
	double radius = sqrt(-2 * log(1 - g_rand_double(random)));
	return median_ns * exp(0.3 * radius * cos(2 * M_PI * g_rand_double(random)));
}

/* Each two functions are called a tenth as often as the two before, so that some are noisy. */
static void add_calls(struct qp_model *model, struct workload workload, GRand *random)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct qp_step));
	uint64_t now_ns = QP_SECOND;
	for (unsigned call = 0; call < workload.calls; call++) {
		for (unsigned i = 0; i < FUNCTIONS && call % (unsigned)pow(10, i >> 1) == 0; i++) {
			char name[] = { (char)('a' + i), 0 };
			struct qp_function *function =
				qp_functions_label(qp_model_functions(model), name);
			struct qp_step step = { ++now_ns, QP_STEP_ENTER, .function = function };
			g_array_append_val(steps, step);
			now_ns += (uint64_t)(draw_ns(random, QP_MS) * workload.speed *
					     (i ? 1 : workload.slowdown));
			step = (struct qp_step){ now_ns, QP_STEP_EXIT, .function = function };
			g_array_append_val(steps, step);
		}
	}
	add_steps(model, SCRIPT_PID, &g_array_index(steps, struct qp_step, 0), steps->len);
}

static bool gate_fails(const char *metric, const struct workload *workloads, unsigned count,
		       GRand *random)
{
	struct qp_diff_options options = { qp_diff_metric_find(metric, NULL), .has_gate = true,
					   .fail_above_percent = 10 };
	struct qp_symbolizer *symbolizer = qp_symbolizer_create(NULL, NULL, NULL);
	struct run runs[MAX_TRACES];
	struct qp_diff_trace traces[MAX_TRACES];
	for (unsigned i = 0; i < count; i++) {
		struct run *run = &runs[i];
		*run = (struct run){ qp_model_create(NULL), g_ptr_array_new(),
				     qp_spreads_create(options.metric), NULL };
		qp_spreads_prepare(run->spreads, run->model);
		add_calls(run->model, workloads[i], random);
		qp_model_finish(run->model);
		g_ptr_array_add(run->models, run->model);
		run->profile = qp_profile_create(run->models, symbolizer);
		traces[i] = (struct qp_diff_trace){ run->profile, run->spreads };
	}
	struct qp_diff diff;
	qp_diff_init(&diff, traces, count, &options);
	assert_true(qp_diff_check_comparable(&diff, NULL));
	bool fails = false;
	for (guint i = 0; i < diff.pairs->len; i++)
		fails |= ((const struct qp_diff_pair *)diff.pairs->pdata[i])->fails;
	qp_diff_deinit(&diff);
	for (struct run *run = runs; run < runs + count; run++) {
		qp_profile_destroy(run->profile);
		qp_spreads_destroy(run->spreads);
		g_ptr_array_unref(run->models);
		qp_model_destroy(run->model);
	}
	qp_symbolizer_destroy(symbolizer);
	return fails;
}

static unsigned count_failures(const char *metric, const struct workload *workloads, unsigned count)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(metric));
	unsigned failures = 0;
	for (unsigned i = 0; i < PAIRS; i++)
		failures += gate_fails(metric, workloads, count, random);
	return failures;
}

#define FAILURES(metric, ...)                                                                      \
	count_failures(metric, (struct workload[]){ __VA_ARGS__ },                                 \
		       G_N_ELEMENTS(((struct workload[]){ __VA_ARGS__ })))

static void check_metric(const char *metric, unsigned old_calls, unsigned new_calls)
{
	assert_in_range(FAILURES(metric, { old_calls, 1, 1 }, { new_calls, 1, 1 }), 0, 1);
	assert_in_range(FAILURES(metric, { old_calls, 1, 1 }, { new_calls, 1.25, 1 }), PAIRS - 1,
			PAIRS);
}

static void a_sum_is_judged_rightly(void **state G_GNUC_UNUSED)
{
	check_metric("total", 300, 300);
	check_metric("self", 300, 300);
}

static void a_time_per_call_is_judged_rightly_whatever_the_lengths(void **state G_GNUC_UNUSED)
{
	check_metric("mean", 300, 900);
	check_metric("p50", 900, 300);
	check_metric("p99", 4000, 6000);
}

static void baselines_tell_how_much_whole_runs_differ(void **state G_GNUC_UNUSED)
{
	assert_int_equal(FAILURES("mean", { 1000, 1, 0.9 }, { 1000, 1, 1.15 }), PAIRS);
	assert_in_range(FAILURES("mean", { 1000, 1, 0.9 }, { 1000, 1, 1.1 }, { 1000, 1, 1 },
				 { 1000, 1, 1.15 }),
			0, 1);
	assert_in_range(FAILURES("mean", { 1000, 1, 0.98 }, { 1000, 1, 1.02 }, { 1000, 1, 1 },
				 { 1000, 1.25, 1 }),
			PAIRS - 1, PAIRS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sum_is_judged_rightly),
		cmocka_unit_test(a_time_per_call_is_judged_rightly_whatever_the_lengths),
		cmocka_unit_test(baselines_tell_how_much_whole_runs_differ),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
