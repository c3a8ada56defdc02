/*
 * Random calls, schedules and losses, against a naive model that looks at every nanosecond and
 * asks what each thread is doing in it.
 */
#include "common/loops.h"
#include "tests/unit/model_script.h"

#define SEEDS 300
#define TICKS 3000
#define THREADS 4
#define CPUS 2
#define FUNCTIONS 5
#define DEPTH 12
#define NOBODY (-1)

struct naive_frame {
	int function;
	uint64_t begin;
	bool incomplete;
};

struct naive_thread {
	enum qp_state state, seen_state; /* what is true, and what the trace shows */
	int seen_cpu;
	struct naive_frame frames[DEPTH];
	int depth;
	bool in_gap;
	GArray *steps; /* not yet delivered */
	struct qp_times times;
	uint64_t migrations;
};

struct naive_function {
	struct qp_times total, self;
	uint64_t calls, incomplete, migrations, sum, min, max;
};

struct world {
	GRand *random;
	struct qp_model *model;
	GPtrArray *payloads;
	uint64_t now, begin, end, blind_until;
	int occupants[CPUS];
	struct naive_thread threads[THREADS];
	struct naive_function functions[FUNCTIONS];
};

static int below(struct world *world, int limit)
{
	return g_rand_int_range(world->random, 0, limit);
}

static bool in_range(const struct world *world)
{
	return world->now >= world->begin && world->now <= world->end;
}

static bool has_open(const struct naive_thread *thread, int function)
{
	for (int i = 0; i < thread->depth; i++)
		if (thread->frames[i].function == function)
			return true;
	return false;
}

static void count_tick(struct world *world, struct naive_thread *thread)
{
	enum qp_state state = thread->in_gap ? QP_UNKNOWN : thread->seen_state;
	thread->times.ns[thread->seen_state]++;
	for (int function = 0; function < FUNCTIONS; function++)
		world->functions[function].total.ns[state] += has_open(thread, function);
	if (thread->depth)
		world->functions[thread->frames[thread->depth - 1].function].self.ns[state]++;
}

static void end_call(struct world *world, struct naive_thread *thread, bool exited)
{
	const struct naive_frame *frame = &thread->frames[--thread->depth];
	struct naive_function *function = &world->functions[frame->function];
	uint64_t duration = world->now - frame->begin;
	if (!in_range(world))
		return;
	if (!exited || frame->incomplete || frame->begin < world->begin) {
		function->incomplete++;
		return;
	}
	function->min = function->calls++ ? MIN(function->min, duration) : duration;
	function->max = MAX(function->max, duration);
	function->sum += duration;
}

static void add_step(struct world *world, struct naive_thread *thread, struct qp_step step)
{
	step.time_ns = world->now;
	g_array_append_val(thread->steps, step);
}

static void end_gap(struct world *world, struct naive_thread *thread)
{
	struct qp_step_stack *stack = g_new(struct qp_step_stack, 1);
	struct qp_function **functions = g_new(struct qp_function *, DEPTH);
	uint32_t intact = (uint32_t)thread->depth;
	/* The call that the gap ended, if any, still lies above: begin another one than that. */
	if (thread->depth < DEPTH && below(world, 2)) {
		int other = (thread->frames[thread->depth].function + 1) % FUNCTIONS;
		thread->frames[thread->depth++] = (struct naive_frame){ other, world->now, true };
	}
	for (int i = 0; i < thread->depth; i++)
		functions[i] = function_number(world->model, (uint64_t)thread->frames[i].function);
	*stack = (struct qp_step_stack){ thread->depth, intact, thread->depth,
					 .functions = functions };
	g_ptr_array_add(world->payloads, stack);
	g_ptr_array_add(world->payloads, functions);
	add_step(world, thread, (struct qp_step){ .kind = QP_STEP_STACK, .stack = stack });
	thread->in_gap = false;
}

static void act_in_program(struct world *world, struct naive_thread *thread)
{
	int choice = below(world, 100);
	/* Past a bound of the range, the model cannot know yet what a gap has ended. */
	bool may_lose = world->begin == 1 && world->end == TICKS && world->now < TICKS - 200;
	if (thread->in_gap) {
		end_gap(world, thread);
	} else if (choice < 50 && thread->depth < DEPTH) {
		int function = below(world, FUNCTIONS);
		thread->frames[thread->depth++] =
			(struct naive_frame){ function, world->now, false };
		add_step(world, thread,
			 (struct qp_step){
				 .kind = QP_STEP_ENTER,
				 .function = function_number(world->model, (uint64_t)function) });
	} else if (choice < 94 && thread->depth) {
		struct qp_function *named = function_number(
			world->model, (uint64_t)thread->frames[thread->depth - 1].function);
		end_call(world, thread, true);
		add_step(world, thread,
			 (struct qp_step){ .kind = QP_STEP_EXIT,
					   .function = choice % 2 ? named : NULL });
	} else if (thread->depth) {
		int count = below(world, thread->depth + 1);
		for (int i = 0; i < count; i++)
			end_call(world, thread, false);
		thread->in_gap = may_lose && choice < 97;
		add_step(world, thread,
			 (struct qp_step){ .kind = thread->in_gap ? QP_STEP_GAP : QP_STEP_UNWIND,
					   .number = (uint32_t)count });
	}
}

static void see_switch_in(struct world *world, struct naive_thread *thread, int cpu)
{
	if (thread->seen_cpu != NOBODY && thread->seen_cpu != cpu && in_range(world)) {
		thread->migrations++;
		for (int function = 0; function < FUNCTIONS; function++)
			world->functions[function].migrations += has_open(thread, function);
	}
	thread->seen_cpu = cpu;
	thread->seen_state = QP_RUNNING;
}

static void switch_on(struct world *world, int cpu)
{
	int out = world->occupants[cpu];
	int in = below(world, THREADS);
	bool sleeps = below(world, 2);
	if (world->threads[in].state != QP_READY)
		in = NOBODY;
	if (in == out)
		return;
	world->occupants[cpu] = in;
	if (out != NOBODY)
		world->threads[out].state = sleeps ? QP_BLOCKED : QP_READY;
	if (in != NOBODY)
		world->threads[in].state = QP_RUNNING;
	if (world->now < world->blind_until)
		return;
	add_switch(world->model, world->now, cpu, out + 1,
		   sleeps ? QP_SWITCH_SLEEP : QP_SWITCH_RUNNABLE, in + 1);
	if (out != NOBODY) {
		world->threads[out].seen_state = world->threads[out].state;
		world->threads[out].seen_cpu = cpu;
	}
	if (in != NOBODY)
		see_switch_in(world, &world->threads[in], cpu);
}

static void wake(struct world *world, int number)
{
	struct naive_thread *thread = &world->threads[number];
	if (thread->state == QP_BLOCKED)
		thread->state = QP_READY;
	if (world->now < world->blind_until)
		return;
	add_wake(world->model, world->now, number + 1,
		 below(world, 2) ? QP_WAKE_WAKING : QP_WAKE_WAKEUP);
	if (thread->seen_state == QP_BLOCKED)
		thread->seen_state = QP_READY;
}

static void lose_scheduler(struct world *world)
{
	struct qp_record gap = record_at(world->now, QP_RECORD_SCHEDULER_GAP, QP_NO_CPU, 0);
	gap.until_ns = world->now + 1 + (uint64_t)below(world, 60);
	world->blind_until = MAX(world->blind_until, gap.until_ns);
	qp_model_add(world->model, &gap);
	for (int i = 0; i < THREADS; i++)
		world->threads[i].seen_state = QP_UNKNOWN;
}

/* As the recorder does: steps come late, in batches, and then a watermark. */
static void drain(struct world *world)
{
	for (int i = 0; i < THREADS; i++) {
		GArray *steps = world->threads[i].steps;
		if (steps->len)
			add_steps(world->model, i + 1, &g_array_index(steps, struct qp_step, 0),
				  steps->len);
		g_array_set_size(steps, 0);
	}
	qp_model_advance(world->model, world->now);
}

static void act(struct world *world)
{
	int choice = below(world, 1000);
	struct naive_thread *thread = &world->threads[below(world, THREADS)];
	if (choice < 80)
		switch_on(world, below(world, CPUS));
	else if (choice < 200)
		wake(world, below(world, THREADS));
	else if (choice < 203)
		lose_scheduler(world);
	else if (choice < 215)
		drain(world);
	else if (thread->state == QP_RUNNING)
		act_in_program(world, thread);
}

static void describe_threads(struct world *world)
{
	for (int i = 0; i < THREADS; i++) {
		struct qp_record record =
			record_at(world->now, QP_RECORD_DESCRIBE, QP_NO_CPU, i + 1);
		qp_model_add(world->model, &record);
	}
}

static void live(struct world *world)
{
	for (world->now = 1; world->now <= TICKS; world->now++) {
		if (world->now == 1 || world->now == TICKS)
			describe_threads(world);
		else
			act(world);
		for (int i = 0; i < THREADS; i++) {
			struct naive_thread *thread = &world->threads[i];
			if (world->now == TICKS && thread->in_gap)
				end_gap(world, thread);
			if (in_range(world) && world->now < world->end)
				count_tick(world, thread);
			for (int depth = 0; world->now == world->end && depth < thread->depth;
			     depth++)
				world->functions[thread->frames[depth].function].incomplete++;
		}
	}
	world->now = TICKS;
	drain(world);
	qp_model_finish(world->model);
}

static void compare(const struct world *world)
{
	for (int i = 0; i < FUNCTIONS; i++) {
		const struct naive_function *naive = &world->functions[i];
		const struct qp_figures *figures =
			&function_number(world->model, (uint64_t)i)->figures;
		assert_int_equal(figures->durations.count, naive->calls);
		assert_int_equal(figures->incomplete, naive->incomplete);
		assert_memory_equal(&figures->total, &naive->total, sizeof(naive->total));
		assert_memory_equal(&figures->self, &naive->self, sizeof(naive->self));
		assert_int_equal(figures->migrations, naive->migrations);
		assert_int_equal(figures->durations.sum_ns, naive->sum);
		assert_int_equal(figures->durations.min_ns, naive->min);
		assert_int_equal(figures->durations.max_ns, naive->max);
	}
	assert_int_equal(qp_model_threads(world->model)->len, THREADS);
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(world->model)) {
		const struct naive_thread *naive = &world->threads[thread->tid - 1];
		assert_memory_equal(&thread->times, &naive->times, sizeof(naive->times));
		assert_int_equal(thread->migrations, naive->migrations);
	}
}

struct told {
	struct qp_times self[FUNCTIONS], spans[THREADS];
};

static void on_call(void *data, const struct qp_call *call)
{
	assert_int_equal(qp_times_wall(&call->total), call->end_ns - call->begin_ns);
	assert_int_equal(call->stack->depth, call->depth + 1);
	qp_times_add(&((struct told *)data)->self[call->function->offset], &call->self);
}

static void on_span(void *data, const struct qp_span *span)
{
	((struct told *)data)->spans[span->thread->tid - 1].ns[span->state] +=
		span->end_ns - span->begin_ns;
}

static void digest_span(void *data, const struct qp_span *span)
{
	uint64_t *digest = data;
	const struct qp_thread *thread = span->thread;
	*digest = ((*digest * 31 + thread->calls) * 31 + thread->hooks_ps) * 31 +
		  thread->last_call_ns;
	for (const struct qp_stack *at = qp_thread_stack(thread); at; at = at->caller)
		*digest = *digest * 31 + at->function->offset;
}

enum watch {
	UNOBSERVED,
	OBSERVED,
	DIGESTED,
	DIGESTED_WITHOUT_FIGURES
};

/* Returns a digest of each thread's stack and counts at the end of each span. */
static uint64_t try_seed(guint32 seed, enum watch watch, bool ranged)
{
	static const struct qp_observer digester = { .on_span = digest_span };
	bool observed = watch == OBSERVED;
	uint64_t digest = 0;
	static const struct qp_observer observer = { true, .on_call = on_call, .on_span = on_span };
	struct told told = { 0 };
	struct world world = { g_rand_new_with_seed(seed),
			       .payloads = g_ptr_array_new_with_free_func(g_free), .begin = 1,
			       .end = TICKS, .occupants = { NOBODY, NOBODY } };
	struct qp_selection selection = { 0 };
	if (ranged) {
		world.begin = 2 + (uint64_t)below(&world, TICKS / 2);
		world.end = world.begin + 1 + (uint64_t)below(&world, TICKS / 3);
		selection.begin = (struct qp_bound){ QP_BOUND_RELATIVE, world.begin - 1 };
		selection.end = (struct qp_bound){ QP_BOUND_ABSOLUTE, world.end };
	}
	world.model = qp_model_create(&selection);
	qp_model_use_scheduler(world.model, QP_SCHEDULER_LTTNG);
	if (observed)
		qp_model_observe(world.model, &observer, &told);
	if (watch >= DIGESTED)
		qp_model_observe(world.model, &digester, &digest);
	if (watch == DIGESTED_WITHOUT_FIGURES)
		qp_model_skip_figures(world.model);
	qp_model_facts(world.model)->costs.call_ps = 1;
	for (int i = 0; i < THREADS; i++)
		world.threads[i] =
			(struct naive_thread){ QP_READY, QP_UNKNOWN, NOBODY,
					       .steps = g_array_new(FALSE, FALSE,
								    sizeof(struct qp_step)) };

	live(&world);
	if (watch != DIGESTED_WITHOUT_FIGURES)
		compare(&world);
	for (int i = 0; observed && i < FUNCTIONS; i++)
		assert_memory_equal(&told.self[i], &world.functions[i].self, sizeof(told.self[i]));
	for (int i = 0; i < THREADS; i++) {
		if (observed)
			assert_memory_equal(&told.spans[i], &world.threads[i].times,
					    sizeof(told.spans[i]));
		g_array_unref(world.threads[i].steps);
	}
	qp_model_destroy(world.model);
	g_ptr_array_unref(world.payloads);
	g_rand_free(world.random);
	return digest;
}

static void figures_equal_the_naive_models(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++)
		try_seed(seed, UNOBSERVED, false);
}

static void observers_see_the_same(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++)
		try_seed(seed, OBSERVED, false);
}

static void a_range_counts_only_its_own_time(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++)
		try_seed(seed, seed % 2 ? OBSERVED : UNOBSERVED, true);
}

static void skipping_figures_changes_no_stack(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++)
		assert_int_equal(try_seed(seed, DIGESTED, seed % 2),
				 try_seed(seed, DIGESTED_WITHOUT_FIGURES, seed % 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(figures_equal_the_naive_models),
		cmocka_unit_test(observers_see_the_same),
		cmocka_unit_test(a_range_counts_only_its_own_time),
		cmocka_unit_test(skipping_figures_changes_no_stack),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
