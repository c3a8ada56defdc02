/* An explanation as JSON, for the command and the viewer alike. docs/why.md has the keys. */
#include "analyzer/output/remarks.h"
#include "analyzer/output/sentences.h"
#include "analyzer/output/tags.h"
#include "common/containers.h"

#define MAX_WAITS 100

static void add_thread(json_t *object, const struct qp_thread *thread)
{
	json_object_set_new(object, "pid", json_integer(thread->pid));
	json_object_set_new(object, "tid", json_integer(thread->tid));
	json_object_set_new(object, "thread", qp_json_text(thread->name));
}

static json_t *add_place(json_t *object, const struct qp_profile *profile,
			 const struct qp_thread *thread, const struct qp_stack *stack,
			 bool estimated)
{
	add_thread(object, thread);
	json_object_set_new(object, "estimated", json_boolean(estimated));
	json_object_set_new(object, "stack",
			    qp_json_stack_end(profile->symbolizer, stack, QP_MAX_CAUSE_NAMES));
	return object;
}

static void add_interval(json_t *object, struct qp_interval during)
{
	json_object_set_new(object, "begin_ns", qp_json_count(during.begin_ns));
	json_object_set_new(object, "end_ns", qp_json_count(during.end_ns));
}

json_t *qp_call_json(const struct qp_stored_call *call, const struct qp_tags *tags, uint64_t number,
		     const struct qp_facts *host)
{
	json_t *object = json_object();
	if (number)
		json_object_set_new(object, "number", qp_json_count(number));
	if (host)
		json_object_set_new(object, "host", qp_json_text(host->host));
	add_thread(object, call->thread);
	add_interval(object, call->during);
	qp_json_add_times(object, &call->times);
	json_object_set_new(object, "migrations", qp_json_count(call->migrations));
	json_object_set_new(object, "complete", json_boolean(call->complete));
	json_object_set_new(object, "tags", qp_tags_json(tags));
	return object;
}

/* Who was held up, from the call's thread on. */
static json_t *through_json(const struct qp_profile *profile, const struct qp_link *link)
{
	json_t *waiters = json_array();
	for (link = link->blame.kind == QP_CAUSE_PREEMPTED ? link : link->waiter; link;
	     link = link->waiter)
		json_array_insert_new(waiters, 0,
				      add_place(json_object(), profile, link->blame.thread,
						link->blame.stack, link->blame.estimated));
	return waiters;
}

json_t *qp_cause_json(const struct qp_profile *profile, const struct qp_cause *cause)
{
	g_autofree char *text = qp_cause_text(profile->symbolizer, cause);
	json_t *object = json_pack("{ss so}", "kind", qp_cause_kind_name(cause->kind), "ns",
				   qp_json_count(cause->ns));
	add_place(object, profile, cause->thread, cause->stack, cause->estimated);
	json_object_set_new(object, "threads", json_integer(cause->threads));
	json_object_set_new(object, "with_callees", json_boolean(cause->with_callees));
	json_object_update_new(object, json_pack("{so so sb so so}", "syscall",
						 qp_json_text(cause->syscall), "device",
						 qp_json_text(cause->device), "priority_inversion",
						 cause->inverted_ns > 0, "through",
						 through_json(profile, cause->longest), "text",
						 qp_json_text(text)));
	qp_json_add_blame_details(object, &cause->longest->blame, cause->faults);
	return object;
}

static json_t *link_json(const struct qp_why *why, const struct qp_link *link)
{
	g_autofree char *text = qp_link_text(link);
	json_t *object = json_pack("{si ss ss}", "depth", (int)link->depth, "kind",
				   qp_cause_kind_name(link->blame.kind), "state",
				   qp_state_name(link->blame.state));
	add_place(object, why->profile, link->blame.thread, link->blame.stack,
		  link->blame.estimated);
	json_object_set_new(object, "other",
			    link->blame.other
				    ? add_place(json_object(), why->profile, link->blame.other,
						link->blame.other_stack,
						link->blame.other_is_estimated)
				    : json_null());
	json_object_set_new(object, "text", qp_json_text(text));
	return object;
}

static json_t *segment_json(const struct qp_why *why, const struct qp_segment *segment)
{
	struct qp_link own = { segment->link->waiter, .blame = segment->link->blame,
			       .depth = segment->link->depth };
	own.blame.thread = segment->thread;
	own.blame.other = segment->other;
	json_t *object = link_json(why, &own);
	add_interval(object, segment->during);
	return object;
}

/* The unindented lines of the text's chain in which the thread was off the CPU. */
static json_t *waits_json(const struct qp_why *why)
{
	json_t *waits = json_array();
	QP_FOR_EACH(const struct qp_link, link, why->explanation->links) {
		if ((link->blame.state != QP_BLOCKED && link->blame.state != QP_READY) ||
		    json_array_size(waits) == MAX_WAITS)
			continue;
		json_t *object = link_json(why, link);
		json_object_set_new(object, "ns", qp_json_count(link->ns));
		json_object_set_new(object, "count", qp_json_count(link->stretches));
		json_array_append_new(waits, object);
	}
	return waits;
}

static json_t *headline_json(const struct qp_why *why)
{
	enum qp_cause_kind kind = why->explanation->largest_kind;
	g_autofree char *text = qp_why_headline(why);
	return json_pack("{ss so so}", "kind", qp_cause_kind_name(kind), "ns",
			 qp_json_count(why->explanation->ns_by_kind[kind]), "text",
			 qp_json_text(text ? text : ""));
}

json_t *qp_why_json(const struct qp_why *why)
{
	const struct qp_call_in_context *found = &why->found;
	const struct qp_facts *facts = qp_why_facts(why);
	json_t *call = qp_call_json(&found->call, found->tags, found->number, facts);
	json_t *median = found->median.thread
				 ? qp_call_json(&found->median, found->median_tags, 0, NULL)
				 : json_null();
	json_t *causes = json_array();
	QP_FOR_EACH(const struct qp_cause, cause, why->explanation->causes)
		json_array_append_new(causes, qp_cause_json(why->profile, cause));
	json_t *chain = json_array();
	QP_FOR_EACH_VALUE(const struct qp_segment, segment, why->explanation->segments)
		json_array_append_new(chain, segment_json(why, segment));
	g_autoptr(GPtrArray) summary = qp_why_summary(why);
	g_autoptr(GPtrArray) notes = qp_why_notes(why);
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(why->profile);
	char *overhead = qp_why_overhead_warning(why);
	if (overhead)
		g_ptr_array_add(warnings, overhead);
	json_t *answer = json_pack(
		"{so ss so so so sb so so so so so so so}", "function",
		qp_json_text(why->row ? why->row->function->name : NULL), "scheduler",
		qp_scheduler_name(facts->scheduler), "calls", qp_json_count(found->count), "call",
		call, "median", median, "priority_inversion", why->explanation->inversion != NULL,
		"headline", headline_json(why), "summary", qp_json_texts(summary), "notes",
		qp_json_texts(notes), "warnings", qp_json_texts(warnings), "causes", causes,
		"chain", chain, "waits", waits_json(why));
	if (why->period_ns) {
		json_object_set_new(answer, "period_ns", qp_json_count(why->period_ns));
		json_object_set_new(answer, "due_ns", qp_json_count(why->during.begin_ns));
		json_object_set_new(answer, "late_ns", qp_json_count(why->explanation->wall_ns));
	}
	return answer;
}
