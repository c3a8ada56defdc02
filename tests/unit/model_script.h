/* Writes a model's input by hand. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/model/model.h"
#include "analyzer/model/observer.h"

#define SCRIPT_PID 100

static inline struct qp_function *function_number(struct qp_model *model, uint64_t number)
{
	return qp_functions_code(qp_model_functions(model), NULL, number, number);
}

static inline struct qp_record record_at(uint64_t time_ns, enum qp_record_kind kind, int32_t cpu,
					 int32_t tid)
{
	return (struct qp_record){
		time_ns, kind, cpu, { tid ? SCRIPT_PID : 0, tid, 0 }, .name = NULL
	};
}

static inline void add_switch(struct qp_model *model, uint64_t time_ns, int32_t cpu, int32_t out,
			      enum qp_switch_reason reason, int32_t in)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_SWITCH_OUT, cpu, out);
	record.switched.reason = reason;
	qp_model_add(model, &record);
	record = record_at(time_ns, QP_RECORD_SWITCH_IN, cpu, in);
	qp_model_add(model, &record);
}

static inline void add_wake(struct qp_model *model, uint64_t time_ns, int32_t tid,
			    enum qp_wake_stage stage)
{
	struct qp_record record = record_at(time_ns, QP_RECORD_WAKE, 0, tid);
	record.wake.stage = stage;
	qp_model_add(model, &record);
}

struct listed_steps {
	struct qp_step_reader reader;
	size_t next, count;
	struct qp_step steps[];
};

static inline size_t read_listed_steps(struct qp_step_reader *reader, struct qp_step *steps,
				       size_t capacity)
{
	struct listed_steps *list = (struct listed_steps *)reader;
	size_t count = 0;
	while (count < capacity && list->next < list->count)
		steps[count++] = list->steps[list->next++];
	return count;
}

static inline void destroy_listed_steps(struct qp_step_reader *reader)
{
	g_free(reader);
}

static inline void add_steps_of(struct qp_model *model, struct qp_thread_id thread,
				const struct qp_step *steps, size_t count)
{
	struct listed_steps *list = g_malloc(sizeof(*list) + count * sizeof(*steps));
	*list = (struct listed_steps){ { read_listed_steps, destroy_listed_steps }, 0, count };
	for (size_t i = 0; i < count; i++)
		list->steps[i] = steps[i];
	struct qp_record record = { steps[0].time_ns, QP_RECORD_STEPS, QP_NO_CPU, thread,
				    .reader = &list->reader };
	qp_model_add(model, &record);
}

static inline void add_steps(struct qp_model *model, int32_t tid, const struct qp_step *steps,
			     size_t count)
{
	add_steps_of(model, (struct qp_thread_id){ SCRIPT_PID, tid, 0 }, steps, count);
}

#define assert_times(times, running, ready, blocked, unknown)                                      \
	do {                                                                                       \
		assert_int_equal((times).ns[QP_RUNNING], running);                                 \
		assert_int_equal((times).ns[QP_READY], ready);                                     \
		assert_int_equal((times).ns[QP_BLOCKED], blocked);                                 \
		assert_int_equal((times).ns[QP_UNKNOWN], unknown);                                 \
	} while (0)
