/* Shorthand for tests that each tell one story to a new `model`. */
#pragma once
#include "tests/unit/model_script.h"

#define FUNCTION(number) function_number(model, number)
#define ENTER(time, number) { time, QP_STEP_ENTER, .function = FUNCTION(number) }
#define EXIT(time, number) { time, QP_STEP_EXIT, .function = FUNCTION(number) }
#define FIGURES(number) (FUNCTION(number)->figures)
#define STEPS(tid, ...)                                                                            \
	do {                                                                                       \
		const struct qp_step steps[] = { __VA_ARGS__ };                                    \
		add_steps(model, tid, steps, G_N_ELEMENTS(steps));                                 \
	} while (0)

static inline int create(void **state)
{
	*state = qp_model_create(NULL);
	qp_model_use_scheduler(*state, QP_SCHEDULER_LTTNG);
	return 0;
}

static inline int destroy(void **state)
{
	qp_model_destroy(*state);
	return 0;
}

#define STORY(test) cmocka_unit_test_setup_teardown(test, create, destroy)
