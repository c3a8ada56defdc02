#include "analyzer/input/event_list.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/input/payload.h"
#include "analyzer/input/span_rule.h"

struct kind {
	const char *name; /* interned */
	uint64_t count;
	GPtrArray *fields, *contexts; /* their names */
};

struct qp_event_list {
	GHashTable *kinds; /* by name */
};

static void destroy_kind(gpointer data)
{
	struct kind *kind = data;
	g_ptr_array_unref(kind->fields);
	g_ptr_array_unref(kind->contexts);
	g_free(kind);
}

struct qp_event_list *qp_event_list_create(void)
{
	struct qp_event_list *list = g_new(struct qp_event_list, 1);
	list->kinds = g_hash_table_new_full(NULL, NULL, NULL, destroy_kind);
	return list;
}

void qp_event_list_destroy(struct qp_event_list *list)
{
	g_hash_table_destroy(list->kinds);
	g_free(list);
}

static void add_names(GPtrArray *names, const bt_field_class *structure)
{
	uint64_t count = structure ? bt_field_class_structure_get_member_count(structure) : 0;
	for (uint64_t i = 0; i < count; i++) {
		const char *name = bt_field_class_structure_member_get_name(
			bt_field_class_structure_borrow_member_by_index_const(structure, i));
		if (qp_payload_is_users_field(name))
			g_ptr_array_add(names, g_strdup(name));
	}
}

static struct kind *kind_of(struct qp_event_list *list, const char *interned,
			    const bt_event_class *class)
{
	struct kind *kind = g_hash_table_lookup(list->kinds, interned);
	if (kind)
		return kind;
	kind = g_new(struct kind, 1);
	*kind = (struct kind){ interned, 0, g_ptr_array_new_with_free_func(g_free),
			       g_ptr_array_new_with_free_func(g_free) };
	add_names(kind->fields, bt_event_class_borrow_payload_field_class_const(class));
	add_names(kind->contexts, bt_event_class_borrow_specific_context_field_class_const(class));
	add_names(kind->contexts, bt_stream_class_borrow_event_common_context_field_class_const(
					  bt_event_class_borrow_stream_class_const(class)));
	g_hash_table_insert(list->kinds, (gpointer)interned, kind);
	return kind;
}

void qp_event_list_declare(struct qp_event_list *list, const bt_stream *stream)
{
	const bt_stream_class *classes = bt_stream_borrow_class_const(stream);
	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(classes); i++) {
		const bt_event_class *class =
			bt_stream_class_borrow_event_class_by_index_const(classes, i);
		kind_of(list, g_intern_string(bt_event_class_get_name(class)), class);
	}
}

void qp_event_list_count(struct qp_event_list *list, const struct qp_event_layout *layout)
{
	kind_of(list, layout->name, layout->event_class)->count++;
}

/* What one host has of it, with the count of all. The name is NULL if none has it. */
static struct kind look_up(const GPtrArray *lists, const char *interned)
{
	struct kind sum = { 0 };
	QP_FOR_EACH(const struct qp_event_list, list, lists) {
		const struct kind *kind = g_hash_table_lookup(list->kinds, interned);
		if (kind)
			sum = (struct kind){ kind->name, sum.count + kind->count, kind->fields,
					     kind->contexts };
	}
	return sum;
}

/* User-space events, whose names have a provider, come first. */
static int compare_names(gconstpointer left, gconstpointer right)
{
	int by_domain = !strchr(left, ':') - !strchr(right, ':');
	return by_domain ? by_domain : strcmp(left, right);
}

static char *describe_events(const GPtrArray *lists, bool was_read_whole)
{
	g_autoptr(GList) names = NULL;
	QP_FOR_EACH(const struct qp_event_list, list, lists) {
		g_autoptr(GList) own = g_hash_table_get_keys(list->kinds);
		for (const GList *item = own; item; item = item->next)
			if (item->data && !g_str_has_prefix(item->data, "qprof_") &&
			    !g_list_find(names, item->data))
				names = g_list_insert_sorted(names, item->data, compare_names);
	}
	g_autoptr(GString) text = g_string_new(NULL);
	for (const GList *item = names; item; item = item->next) {
		struct kind kind = look_up(lists, item->data);
		if (!kind.name || (!kind.count && (was_read_whole || !strchr(kind.name, ':'))))
			continue;
		g_string_append_printf(text, "\n%s (%" PRIu64 ")", kind.name, kind.count);
		for (guint i = 0; i < kind.fields->len; i++)
			g_string_append_printf(text, "%s%s", i ? ", " : ": ",
					       (const char *)kind.fields->pdata[i]);
	}
	if (!text->len)
		return g_strdup("The trace has no events that a span can be made of. Record them "
				"with 'qprof record --event PATTERN'.");
	return g_strconcat("The trace has these events, with their counts and fields:", text->str,
			   NULL);
}

static bool has_field(const struct kind *kind, const char *name)
{
	return g_ptr_array_find_with_equal_func(kind->fields, name, g_str_equal, NULL) ||
	       g_ptr_array_find_with_equal_func(kind->contexts, name, g_str_equal, NULL);
}

/* NULL if nothing is wrong. One event that never happened only makes the calls incomplete. */
static char *find_fault(const GPtrArray *lists, const struct qp_span_rule *rule,
			bool was_read_whole)
{
	const char *names[] = { rule->begin, rule->end };
	uint64_t count = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct kind kind = look_up(lists, names[i]);
		if (!kind.name)
			return g_strdup_printf("there is no event '%s'", names[i]);
		if (rule->field && !has_field(&kind, rule->field))
			return g_strdup_printf("%s has no field '%s'", names[i], rule->field);
		count += kind.count;
	}
	return count || !was_read_whole ? NULL : g_strdup("neither event happened");
}

/* One of the rules that follow, if it pairs the same calls in another way; otherwise NULL. */
static const char *find_rival(const struct qp_span_rule *rule, char **later)
{
	struct qp_span_rule other;
	for (; *later; later++)
		if (qp_span_rule_parse(*later, &other) && qp_span_rules_overlap(rule, &other) &&
		    rule->field != other.field)
			return *later;
	return NULL;
}

bool qp_event_lists_check_spans(const GPtrArray *lists, char **spans, bool was_read_whole,
				GError **error)
{
	for (; spans && *spans; spans++) {
		struct qp_span_rule rule;
		bool is_well_formed = qp_span_rule_parse(*spans, &rule);
		const char *rival = is_well_formed ? find_rival(&rule, spans + 1) : NULL;
		if (rival)
			return qp_fail_usage(
				error,
				"--span %s and --span %s pair the same calls by different "
				"fields: leave one out, or give it another name",
				*spans, rival);
		g_autofree char *fault =
			is_well_formed ? find_fault(lists, &rule, was_read_whole) : NULL;
		if (is_well_formed && !fault)
			continue;
		g_autofree char *events = describe_events(lists, was_read_whole);
		return fault ? qp_fail(error, "--span %s: %s. %s", *spans, fault, events)
			     : qp_fail_usage(error, "--span takes " QP_SPAN_FORM ", not '%s'. %s",
					     *spans, events);
	}
	return true;
}
