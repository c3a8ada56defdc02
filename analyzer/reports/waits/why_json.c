#include "analyzer/reports/containers.h"
#include "analyzer/reports/remarks.h"
#include "analyzer/reports/waits/words.h"

/* An answer has thousands of stacks, and is whole in memory. */
#define MAX_NAMES 256

static void add_thread(json_t *object, const struct qp_thread *thread)
{
	json_object_set_new(object, "pid", json_integer(thread->pid));
	json_object_set_new(object, "tid", json_integer(thread->tid));
	json_object_set_new(object, "thread", qp_json_text(thread->name));
}

static json_t *add_place(json_t *object, const struct qp_why *why, const struct qp_thread *thread,
			 const struct qp_stack *stack)
{
	add_thread(object, thread);
	json_object_set_new(object, "stack",
			    qp_json_stack_end(why->profile->symbolizer, stack, MAX_NAMES));
	return object;
}

static void add_interval(json_t *object, struct qp_interval during)
{
	json_object_set_new(object, "begin_ns", qp_json_count(during.begin_ns));
	json_object_set_new(object, "end_ns", qp_json_count(during.end_ns));
}

static json_t *add_call(json_t *object, const struct qp_found_call *call)
{
	add_thread(object, call->thread);
	add_interval(object, call->during);
	qp_json_add_times(object, &call->times);
	json_object_set_new(object, "migrations", qp_json_count(call->migrations));
	json_object_set_new(object, "complete", json_boolean(call->complete));
	return object;
}

/* Who was held up, from the call's thread on. */
static json_t *through_json(const struct qp_why *why, const struct qp_link *link)
{
	json_t *waiters = json_array();
	for (link = link->kind == QP_CAUSE_PREEMPTED ? link : link->waiter; link;
	     link = link->waiter)
		json_array_insert_new(waiters, 0,
				      add_place(json_object(), why, link->thread, link->stack));
	return waiters;
}

static json_t *cause_json(const struct qp_why *why, const struct qp_cause *cause)
{
	g_autofree char *text = qp_cause_text(why->profile->symbolizer, cause);
	json_t *object = json_pack("{ss so}", "kind", qp_cause_kind_name(cause->kind), "ns",
				   qp_json_count(cause->ns));
	add_place(object, why, cause->thread, cause->stack);
	json_object_set_new(object, "with_callees", json_boolean(cause->with_callees));
	json_object_update_new(
		object, json_pack("{so so sb so so}", "syscall", qp_json_text(cause->syscall),
				  "device", qp_json_text(cause->device), "priority_inversion",
				  cause->inverted_ns > 0, "through",
				  through_json(why, cause->longest), "text", qp_json_text(text)));
	return object;
}

static json_t *segment_json(const struct qp_why *why, const struct qp_segment *segment)
{
	const struct qp_link *link = segment->link;
	g_autofree char *text = qp_link_text(link);
	json_t *object =
		json_pack("{si ss ss}", "depth", (int)link->depth, "kind",
			  qp_cause_kind_name(link->kind), "state", qp_state_name(link->state));
	add_interval(object, segment->during);
	add_place(object, why, link->thread, link->stack);
	json_object_set_new(object, "other",
			    link->other
				    ? add_place(json_object(), why, link->other, link->other_stack)
				    : json_null());
	json_object_set_new(object, "text", qp_json_text(text));
	return object;
}

json_t *qp_why_json(const struct qp_why *why)
{
	const struct qp_findings *findings = &why->findings;
	const struct qp_facts *facts = qp_model_facts(findings->history->model);
	json_t *call = add_call(json_pack("{so so}", "number", qp_json_count(findings->number),
					  "host", qp_json_text(facts->host)),
				&findings->call);
	json_t *median =
		findings->median.thread ? add_call(json_object(), &findings->median) : json_null();
	json_t *causes = json_array();
	QP_FOR_EACH(const struct qp_cause, cause, why->explanation->causes)
		json_array_append_new(causes, cause_json(why, cause));
	json_t *chain = json_array();
	QP_FOR_EACH_VALUE(const struct qp_segment, segment, why->explanation->segments)
		json_array_append_new(chain, segment_json(why, segment));
	g_autoptr(GPtrArray) summary = qp_why_summary(why);
	g_autoptr(GPtrArray) notes = qp_why_notes(why);
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(why->profile);
	return json_pack("{so ss so so so sb so so so so so}", "function",
			 qp_json_text(why->row->function->name), "scheduler",
			 qp_scheduler_name(facts->scheduler), "calls",
			 qp_json_count(findings->count), "call", call, "median", median,
			 "priority_inversion", why->explanation->inversion != NULL, "summary",
			 qp_json_texts(summary), "notes", qp_json_texts(notes), "warnings",
			 qp_json_texts(warnings), "causes", causes, "chain", chain);
}
