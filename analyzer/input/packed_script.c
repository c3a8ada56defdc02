#include "analyzer/input/packed_script.h"

#include <string.h>

#define STEPS_AT_ONCE 256

struct script {
	struct qp_step_reader base;
	size_t count;
	struct qp_step steps[2];
	struct qp_step_stack stack;
	GPtrArray *functions;
};

static size_t read_script(struct qp_step_reader *base, struct qp_step *steps,
			  size_t capacity G_GNUC_UNUSED)
{
	struct script *script = (struct script *)base;
	size_t count = script->count;
	memcpy(steps, script->steps, count * sizeof(*steps));
	script->count = 0;
	return count;
}

static void destroy_script(struct qp_step_reader *base)
{
	struct script *script = (struct script *)base;
	g_ptr_array_unref(script->functions);
	g_free(script);
}

static struct script *create(void)
{
	struct script *script = g_new(struct script, 1);
	*script = (struct script){ { read_script, destroy_script },
				   2,
				   .functions = g_ptr_array_new() };
	return script;
}

struct qp_step_reader *qp_packed_script_break(enum qp_step_kind kind, uint64_t time_ns)
{
	struct script *script = create();
	script->steps[0] = (struct qp_step){ .kind = QP_STEP_STATE, .number = QP_UNKNOWN };
	script->steps[1] = (struct qp_step){ time_ns, .kind = kind };
	return &script->base;
}

static void leave(struct script *script, uint32_t calls)
{
	script->stack.depth -= MIN(calls, script->stack.depth);
	script->stack.inherited = MIN(script->stack.inherited, script->stack.depth);
	g_ptr_array_set_size(script->functions,
			     (gint)(script->functions->len - MIN(calls, script->functions->len)));
}

static void follow(struct script *script, const struct qp_step *step)
{
	if (step->kind == QP_STEP_ENTER) {
		g_ptr_array_add(script->functions, step->function);
		script->stack.depth++;
	} else if (step->kind == QP_STEP_EXIT || step->kind == QP_STEP_UNWIND) {
		leave(script, step->kind == QP_STEP_EXIT ? 1 : step->number);
	} else if (step->kind == QP_STEP_FIBER) {
		script->steps[0].value = step->value;
	} else if (step->kind == QP_STEP_STACK) {
		leave(script, UINT32_MAX);
		script->stack.depth = step->stack->depth;
		if (step->stack->inherited != QP_UNKNOWN_INHERITANCE)
			script->stack.inherited = step->stack->inherited;
		for (uint32_t i = 0; i < step->stack->listed; i++)
			g_ptr_array_add(script->functions, step->stack->functions[i]);
	} else if (step->kind == QP_STEP_STOP || step->kind == QP_STEP_END) {
		leave(script, UINT32_MAX);
	}
}

struct qp_step_reader *qp_packed_script_outcome(struct qp_step_reader *past, uint64_t time_ns)
{
	struct script *script = create();
	script->steps[0] = (struct qp_step){ time_ns, .kind = QP_STEP_FIBER };
	script->steps[1] = (struct qp_step){ time_ns, QP_STEP_STACK, .stack = &script->stack };
	struct qp_step steps[STEPS_AT_ONCE];
	for (size_t count; (count = past->read(past, steps, STEPS_AT_ONCE));)
		for (size_t i = 0; i < count; i++)
			follow(script, &steps[i]);
	past->destroy(past);
	script->stack.listed = script->functions->len;
	script->stack.functions = (struct qp_function *const *)script->functions->pdata;
	return &script->base;
}
