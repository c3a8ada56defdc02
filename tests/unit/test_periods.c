/* The grid and the trigger --late, on loops whose true lateness is known. */
#include "analyzer/query/grid.h"
#include "common/duration.h"
#include "common/numbers.h"
#include "tests/unit/model_script.h"
#include "tracepoints/pace.h"

#define CYCLES 2000
#define PERIOD_NS QP_MS
#define JITTER_NS (20 * QP_US)
#define STALLED 700
#define STALL_NS (7500 * QP_US)

enum habit {
	CATCHES_UP,
	SKIPS,
	SLEEPS_A_FIXED_TIME,
	HABITS
};

struct loop {
	struct qp_grid_point points[CYCLES];
	uint64_t late_ns[CYCLES];
};

/* The period grows steadily by `drift` of itself over the whole run. */
static struct loop *run_loop(enum habit habit, uint64_t work_ns, double drift)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(habit);
	struct loop *loop = g_new0(struct loop, 1);
	uint64_t due_ns = QP_SECOND, free_ns = 0;
	for (int i = 0; i < CYCLES; i++) {
		uint64_t begin_ns = MAX(free_ns, due_ns + g_rand_int(random) % JITTER_NS);
		begin_ns += i == STALLED ? STALL_NS : 0;
		loop->points[i] = (struct qp_grid_point){ begin_ns, .follows_gap = !i };
		loop->late_ns[i] = begin_ns - due_ns;
		free_ns = begin_ns + work_ns;
		uint64_t period_ns = (uint64_t)(PERIOD_NS * (1 + drift * i / CYCLES));
		due_ns = (habit == SLEEPS_A_FIXED_TIME ? begin_ns : due_ns) + period_ns;
		while (habit == SKIPS && due_ns < free_ns)
			due_ns += period_ns;
	}
	return loop;
}

static void check_fit(struct loop *loop, size_t count, uint64_t tolerance_ns)
{
	struct qp_rhythm rhythm = qp_grid_find_rhythm(loop->points, count);
	assert_true(qp_rhythm_is_periodic(&rhythm));
	qp_grid_fit(loop->points, count, rhythm.period_ns, false);
	for (size_t i = 0; i < count; i++)
		assert_in_range(qp_distance(loop->points[i].late_ns, loop->late_ns[i]), 0,
				tolerance_ns);
}

static void lateness_is_right_whatever_the_loop_does_after_a_stall(void **state G_GNUC_UNUSED)
{
	for (enum habit habit = 0; habit < HABITS; habit++) {
		g_autofree struct loop *loop = run_loop(habit, 100 * QP_US, 0);
		check_fit(loop, CYCLES, 2 * JITTER_NS);
		assert_int_equal(loop->points[STALLED].skipped, habit == CATCHES_UP ? 0 : 7);
	}
}

static void the_period_is_exact_in_spite_of_jitter(void **state G_GNUC_UNUSED)
{
	g_autofree struct loop *loop = run_loop(CATCHES_UP, 100 * QP_US, 0);
	assert_in_range(qp_grid_find_rhythm(loop->points, CYCLES).period_ns, PERIOD_NS - 100,
			PERIOD_NS + 100);
}

static void the_grid_follows_a_drift(void **state G_GNUC_UNUSED)
{
	for (enum habit habit = 0; habit < HABITS; habit++) {
		for (int sign = -1; sign <= 1; sign += 2) {
			g_autofree struct loop *loop = run_loop(habit, 100 * QP_US, sign * 0.03);
			check_fit(loop, CYCLES, 3 * JITTER_NS);
		}
	}
}

static void a_late_cycle_that_overruns_skips_one_more_tick(void **state G_GNUC_UNUSED)
{
	g_autofree struct loop *loop = run_loop(SKIPS, 800 * QP_US, 0);
	check_fit(loop, CYCLES, 2 * JITTER_NS);
	assert_int_equal(loop->points[STALLED].skipped, 8);
}

static void a_busy_loop_catches_up_slowly(void **state G_GNUC_UNUSED)
{
	g_autofree struct loop *loop = run_loop(CATCHES_UP, 900 * QP_US, 0);
	check_fit(loop, CYCLES, STALL_NS / 10);
}

static void a_recording_may_end_while_the_loop_catches_up(void **state G_GNUC_UNUSED)
{
	g_autofree struct loop *loop = run_loop(CATCHES_UP, 100 * QP_US, 0);
	check_fit(loop, STALLED + 4, 2 * JITTER_NS);
	assert_int_equal(loop->points[STALLED].skipped, 0);
}

static void a_gap_in_the_recording_and_an_extra_call_are_no_lateness(void **state G_GNUC_UNUSED)
{
	struct qp_grid_point points[100];
	for (uint64_t i = 0; i < G_N_ELEMENTS(points); i++)
		points[i] = (struct qp_grid_point){ (i - (i > 20)) * PERIOD_NS +
							    (i >= 50 ? QP_SECOND : 0),
						    .follows_gap = i % 50 == 0 };
	qp_grid_fit(points, G_N_ELEMENTS(points), PERIOD_NS, false);
	for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
		assert_int_equal(points[i].late_ns, 0);
}

static void random_arrivals_are_not_periodic(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct qp_grid_point points[200] = { { .follows_gap = true } };
	for (size_t i = 1; i < G_N_ELEMENTS(points); i++)
		points[i].begin_ns = points[i - 1].begin_ns + g_rand_int(random) % PERIOD_NS;
	struct qp_rhythm rhythm = qp_grid_find_rhythm(points, G_N_ELEMENTS(points));
	assert_false(qp_rhythm_is_periodic(&rhythm));
}

static void ragged_starts_on_a_timer_are_periodic(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct qp_grid_point points[200] = { { .follows_gap = true } };
	for (size_t i = 1; i < G_N_ELEMENTS(points); i++)
		points[i].begin_ns = i * PERIOD_NS + g_rand_int(random) % PERIOD_NS;
	struct qp_rhythm rhythm = qp_grid_find_rhythm(points, G_N_ELEMENTS(points));
	assert_true(qp_rhythm_is_periodic(&rhythm));
	assert_in_range(qp_distance(rhythm.period_ns, PERIOD_NS), 0, PERIOD_NS / 100);
}

static void bursts_are_not_periodic(void **state G_GNUC_UNUSED)
{
	struct qp_grid_point points[200] = { { .follows_gap = true } };
	for (size_t i = 1; i < G_N_ELEMENTS(points); i++)
		points[i].begin_ns =
			points[i - 1].begin_ns + (i % 10 ? PERIOD_NS : (i + 10) * PERIOD_NS);
	struct qp_rhythm rhythm = qp_grid_find_rhythm(points, G_N_ELEMENTS(points));
	assert_false(qp_rhythm_is_periodic(&rhythm));
}

static void the_trigger_fires_once_for_a_stall(void **state G_GNUC_UNUSED)
{
	for (enum habit habit = 0; habit < HABITS; habit++) {
		g_autofree struct loop *loop = run_loop(habit, 800 * QP_US, 0.03);
		struct qp_pace strict = { 0 }, lenient = { 0 };
		for (int i = 0; i < CYCLES; i++) {
			uint64_t now_ns = loop->points[i].begin_ns;
			assert_int_equal(qp_pace_is_late(&strict, now_ns, 200 * QP_US),
					 i == STALLED);
			assert_false(qp_pace_is_late(&lenient, now_ns, STALL_NS + PERIOD_NS));
		}
	}
}

static void the_trigger_adds_up_overruns(void **state G_GNUC_UNUSED)
{
	struct qp_pace pace = { 0 };
	uint64_t now_ns = 0;
	for (int i = 1; i <= 110; i++) {
		now_ns += PERIOD_NS + (i > 100 ? 300 * QP_US : 0);
		assert_int_equal(qp_pace_is_late(&pace, now_ns, 2 * QP_MS), i == 107);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lateness_is_right_whatever_the_loop_does_after_a_stall),
		cmocka_unit_test(the_period_is_exact_in_spite_of_jitter),
		cmocka_unit_test(the_grid_follows_a_drift),
		cmocka_unit_test(a_late_cycle_that_overruns_skips_one_more_tick),
		cmocka_unit_test(a_busy_loop_catches_up_slowly),
		cmocka_unit_test(a_recording_may_end_while_the_loop_catches_up),
		cmocka_unit_test(a_gap_in_the_recording_and_an_extra_call_are_no_lateness),
		cmocka_unit_test(random_arrivals_are_not_periodic),
		cmocka_unit_test(ragged_starts_on_a_timer_are_periodic),
		cmocka_unit_test(bursts_are_not_periodic),
		cmocka_unit_test(the_trigger_fires_once_for_a_stall),
		cmocka_unit_test(the_trigger_adds_up_overruns),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
