/* Scripts a few threads' scheduling, and asks who is to blame. */
#pragma once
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

static inline int set_up(void **state)
{
	struct script *script = *state = g_new0(struct script, 1);
	script->model = qp_model_create(NULL);
	qp_model_use_scheduler(script->model, QP_SCHEDULER_LTTNG);
	struct qp_store_plan plan = { 1000, .sampling_ns = 1 };
	script->store = qp_host_store_create(script->model, &plan);
	return 0;
}

static inline int tear_down(void **state)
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
static inline struct qp_model *begin(void **state, int32_t beside)
{
	struct qp_model *model = ((struct script *)*state)->model;
	add_switch(model, START, 0, IDLE, QP_SWITCH_RUNNABLE, SUBJECT);
	add_switch(model, START, 1, IDLE, QP_SWITCH_RUNNABLE, beside);
	return model;
}

static inline void add_wake_by(struct qp_model *model, uint64_t time_ns, int32_t tid, int32_t waker,
			       enum qp_context context)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_WAKE, 1, tid);
	record.wake.context = context;
	record.wake.names_waker = true;
	record.wake.waker_tid = waker;
	qp_model_add(model, &record);
}

/* SUBJECT is blocked from 1100 to 1600, and runs again at once. */
static inline void add_wait(struct qp_model *model, int32_t waker, enum qp_context context)
{
	add_switch(model, 1100, 0, SUBJECT, QP_SWITCH_SLEEP, IDLE);
	add_wake_by(model, 1600, SUBJECT, waker, context);
	add_switch(model, 1600, 0, IDLE, QP_SWITCH_RUNNABLE, SUBJECT);
}

static inline void add_interrupt(struct qp_model *model, int32_t cpu, enum qp_context context,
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

static inline void add_syscall(struct qp_model *model, uint64_t time_ns, int32_t tid,
			       const char *name)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_SYSCALL_ENTER, QP_NO_CPU, tid);
	record.syscall = g_intern_string(name);
	qp_model_add(model, &record);
}

/* Explains all of SUBJECT's time, and sums everybody's waits. */
static inline const struct script *judge(void **state)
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

static inline uint64_t blamed(const struct script *script, enum qp_cause_kind kind, int32_t tid)
{
	uint64_t ns = 0;
	QP_FOR_EACH(const struct qp_cause, cause, script->explanation->causes)
		ns += cause->kind == kind && cause->thread->tid == tid ? cause->ns : 0;
	return ns;
}

static inline const struct qp_wait *wait_of(const struct script *script, int32_t tid,
					    enum qp_cause_kind kind, int32_t other)
{
	QP_FOR_EACH(const struct qp_wait, wait, script->waits)
		if (wait->blame.thread->tid == tid && wait->blame.kind == kind &&
		    (wait->blame.other ? wait->blame.other->tid : 0) == other)
			return wait;
	fail_msg("thread %d has no wait of the kind %s", tid, qp_cause_kind_name(kind));
	abort();
}

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
