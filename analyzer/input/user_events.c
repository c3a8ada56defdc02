#include "analyzer/input/user_events.h"

#include "analyzer/input/event.h"
#include "analyzer/input/message.h"
#include "analyzer/input/payload.h"
#include "analyzer/input/span_rule.h"
#include "common/containers.h"

/* A name is kept for good, and a program may log without end. */
#define MAX_NAMED_MESSAGES 10000

/* Rules that describe the same calls share an id, and an event counts once for each id. */
struct rule {
	struct qp_span_rule span;
	guint id;
	bool has_own_begin, has_own_end; /* no earlier rule of that id has the event */
};

struct qp_user_events {
	struct qp_model *model;
	GArray *rules;      /* of struct rule */
	GHashTable *labels; /* an interned name to its label */
	guint named_messages;
	bool lacks_threads;
};

static void add_rule(GArray *rules, struct qp_span_rule span)
{
	struct rule added = { span, rules->len, true, true };
	g_autoptr(GHashTable) joined = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH_VALUE(struct rule, rule, rules)
		if (qp_span_rules_overlap(&rule->span, &span))
			g_hash_table_add(joined, GUINT_TO_POINTER(rule->id));
	QP_FOR_EACH_VALUE(struct rule, rule, rules) {
		if (!g_hash_table_contains(joined, GUINT_TO_POINTER(rule->id)))
			continue;
		/* The first has the least id. */
		added.id = MIN(added.id, rule->id);
		rule->id = added.id;
		added.has_own_begin &= rule->span.begin != span.begin;
		added.has_own_end &= rule->span.end != span.end;
	}
	g_array_append_val(rules, added);
}

struct qp_user_events *qp_user_events_create(struct qp_model *model)
{
	struct qp_user_events *events = g_new0(struct qp_user_events, 1);
	events->model = model;
	events->rules = g_array_new(FALSE, FALSE, sizeof(struct rule));
	events->labels = g_hash_table_new(NULL, NULL);
	/* A wrong one is reported later, when the trace's events can be listed with it. */
	struct qp_span_rule rule;
	for (char **text = qp_model_selection(model)->spans; text && *text; text++)
		if (qp_span_rule_parse(*text, &rule))
			add_rule(events->rules, rule);
	return events;
}

void qp_user_events_finish(const struct qp_user_events *events)
{
	if (events->lacks_threads &&
	    qp_model_facts(events->model)->scheduler < QP_SCHEDULER_PERF_SWITCH)
		qp_model_note(events->model,
			      "The events do not say which thread they are from, so all are "
			      "read as one. Record with 'lttng add-context -u -t vpid -t vtid'.");
}

void qp_user_events_destroy(struct qp_user_events *events)
{
	g_hash_table_destroy(events->labels);
	g_array_unref(events->rules);
	g_free(events);
}

struct qp_record qp_user_events_record(const struct qp_event *event, enum qp_record_kind kind)
{
	struct qp_record record = qp_event_thread_record(event, kind);
	if (!record.thread.tid)
		qp_host_user_events(event->host)->lacks_threads = true;
	return record;
}

void qp_user_events_add(const struct qp_event *event, struct qp_user_event meaning)
{
	struct qp_record record = qp_user_events_record(event, QP_RECORD_USER_EVENT);
	record.user_event = meaning;
	if (qp_model_wants_tags(event->model, meaning.kind))
		record.user_event.tags = qp_payload_tags(event->raw);
	qp_model_add(event->model, &record);
}

static struct qp_function *label_of(const struct qp_user_events *events, const char *interned)
{
	struct qp_function *label = g_hash_table_lookup(events->labels, interned);
	if (!label) {
		label = qp_functions_label(qp_model_functions(events->model), interned);
		g_hash_table_insert(events->labels, (gpointer)interned, label);
	}
	return label;
}

bool qp_user_events_may_be_mark(const struct qp_event_layout *layout, const bt_stream *stream)
{
	/* These describe the process or the recording, and not what the program did. */
	static const char *const tracers_own[] = { "lttng_ust_statedump:", "lttng_ust_lib:",
						   "lttng_ust_dl:", "qprof:", "qprof_" };
	if (layout->handler || !layout->name ||
	    !g_str_equal(qp_stream_environment(stream, "domain"), "ust"))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(tracers_own); i++)
		if (g_str_has_prefix(layout->name, tracers_own[i]))
			return false;
	return true;
}

/* The text of tracef(), tracelog() or a logging agent's event. NULL for any other. */
static const char *message_of(const struct qp_event *event)
{
	const bt_field *field = g_str_has_prefix(event->name, "lttng_")
					? qp_payload_borrow_field(event->raw, "msg")
					: NULL;
	bool has_text = field && bt_field_get_class_type(field) == BT_FIELD_CLASS_TYPE_STRING &&
			bt_field_string_get_length(field);
	return has_text ? bt_field_string_get_value(field) : NULL;
}

static struct qp_function *label_of_mark(struct qp_user_events *events,
					 const struct qp_event *event)
{
	const char *message =
		events->named_messages < MAX_NAMED_MESSAGES ? message_of(event) : NULL;
	if (!message)
		return label_of(events, event->name);
	struct qp_functions *functions = qp_model_functions(events->model);
	guint known = qp_functions_all(functions)->len;
	g_autofree char *cut = g_strndup(message, QP_MAX_TAG_LENGTH);
	struct qp_function *label = qp_functions_label(functions, cut);
	events->named_messages += label->index == known;
	return label;
}

void qp_user_events_add_mark(struct qp_user_events *events, const struct qp_event *event)
{
	qp_user_events_add(event, (struct qp_user_event){ QP_USER_MARK,
							  .label = label_of_mark(events, event) });
}

static bool add_if_named(const struct qp_user_events *events, const struct qp_event *event,
			 guint index, enum qp_user_event_kind kind)
{
	const struct rule *entry = &g_array_index(events->rules, struct rule, index);
	const struct qp_span_rule *rule = &entry->span;
	if (kind == QP_USER_BEGIN ? !entry->has_own_begin || event->name != rule->begin
				  : !entry->has_own_end || event->name != rule->end)
		return false;
	const bt_field *key = rule->field ? qp_payload_borrow_field(event->raw, rule->field) : NULL;
	struct qp_pair_id pair = { QP_FIRST_SPAN_RULE + entry->id, key != NULL,
				   key ? qp_payload_key(key) : 0 };
	qp_user_events_add(
		event, (struct qp_user_event){ kind, pair, .label = label_of(events, rule->name) });
	return true;
}

/* One event may end some spans and begin others. Of those that share it, the first is outermost. */
bool qp_user_events_add_spans(const struct qp_user_events *events, const struct qp_event *event)
{
	bool is_named = false;
	for (guint i = events->rules->len; i--;)
		is_named |= add_if_named(events, event, i, QP_USER_END);
	for (guint i = 0; i < events->rules->len; i++)
		is_named |= add_if_named(events, event, i, QP_USER_BEGIN);
	return is_named;
}
