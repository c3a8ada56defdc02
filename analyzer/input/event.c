#include "analyzer/input/event.h"

#include <fnmatch.h>
#include <string.h>

QP_DECLARE_REGISTRY(qp_dialects);

unsigned qp_dialect_count(void)
{
	return (unsigned)(__stop_qp_dialects - __start_qp_dialects);
}

const struct qp_dialect *qp_dialect_at(unsigned index)
{
	return __start_qp_dialects[index];
}

/* A kernel trace has a thousand event classes, and most differ in the first letter. */
static bool matches(const char *pattern, const char *name)
{
	if (*pattern != '*' && *pattern != *name)
		return false;
	return fnmatch(pattern, name, 0) == 0;
}

const struct qp_handler *qp_handler_of(const bt_event_class *event_class, unsigned *dialect)
{
	const char *name = bt_event_class_get_name(event_class);
	for (unsigned index = 0; name && index < qp_dialect_count(); index++) {
		const struct qp_handler *handler = qp_dialect_at(index)->handlers;
		while (handler->event && !matches(handler->event, name))
			handler++;
		if (!handler->event)
			continue;
		if (dialect)
			*dialect = index;
		return handler;
	}
	return NULL;
}

static struct qp_field_place find_field(const bt_event_class *event_class, const char *name,
					unsigned first_scope)
{
	const bt_field_class *scopes[] = {
		[QP_IN_PAYLOAD] = bt_event_class_borrow_payload_field_class_const(event_class),
		[QP_IN_SPECIFIC_CONTEXT] =
			bt_event_class_borrow_specific_context_field_class_const(event_class),
		[QP_IN_COMMON_CONTEXT] =
			bt_stream_class_borrow_event_common_context_field_class_const(
				bt_event_class_borrow_stream_class_const(event_class)),
	};
	for (unsigned scope = first_scope; scope < G_N_ELEMENTS(scopes); scope++) {
		uint64_t count = scopes[scope]
					 ? bt_field_class_structure_get_member_count(scopes[scope])
					 : 0;
		for (uint64_t index = 0; index < count; index++) {
			const bt_field_class_structure_member *member =
				bt_field_class_structure_borrow_member_by_index_const(scopes[scope],
										      index);
			if (strcmp(bt_field_class_structure_member_get_name(member), name) != 0)
				continue;
			const bt_field_class *class =
				bt_field_class_structure_member_borrow_field_class_const(member);
			return (struct qp_field_place){ scope, bt_field_class_get_type(class),
							index };
		}
	}
	return (struct qp_field_place){ .scope = QP_NOWHERE };
}

/* A payload's `vtid` may be any thread's. perf has no contexts, and puts all in the payload. */
static void find_origin(struct qp_event_layout *layout)
{
	static const struct {
		const char *in_lttng, *in_perf;
	} names[QP_FIELD_COUNT] = {
		[QP_FIELD_PID] = { "vpid", "perf_pid" },
		[QP_FIELD_TID] = { "vtid", "perf_tid" },
		[QP_FIELD_PID_NS] = { "pid_ns", NULL },
		[QP_FIELD_THREAD_NAME] = { "procname", NULL },
		[QP_FIELD_CPU] = { NULL, "perf_cpu" },
	};
	for (int i = QP_MAX_FIELDS; i < QP_FIELD_COUNT; i++) {
		struct qp_field_place *place = &layout->fields[i];
		if (names[i].in_lttng)
			*place = find_field(layout->event_class, names[i].in_lttng,
					    QP_IN_SPECIFIC_CONTEXT);
		if (names[i].in_perf && place->scope == QP_NOWHERE)
			*place = find_field(layout->event_class, names[i].in_perf, QP_IN_PAYLOAD);
	}
}

struct qp_event_layout *qp_event_layout_create(const bt_event_class *event_class)
{
	struct qp_event_layout *layout = g_new0(struct qp_event_layout, 1);
	bt_event_class_get_ref(event_class);
	layout->event_class = event_class;
	layout->name = g_intern_string(bt_event_class_get_name(event_class));
	layout->handler = qp_handler_of(event_class, &layout->dialect);
	for (int i = 0; layout->handler && i < QP_MAX_FIELDS; i++) {
		const char *name = layout->handler->fields[i];
		bool is_needed = name && *name == *QP_NEEDED;
		if (name)
			layout->fields[i] =
				find_field(event_class, name + is_needed, QP_IN_PAYLOAD);
		if (is_needed && layout->fields[i].scope == QP_NOWHERE)
			layout->handler = NULL;
	}
	find_origin(layout);
	return layout;
}

void qp_event_layout_destroy(struct qp_event_layout *layout)
{
	bt_event_class_put_ref(layout->event_class);
	g_free(layout);
}

/* NULL unless the field is there and of that type. */
static const bt_field *borrow(const struct qp_event *event, int field, bt_field_class_type type)
{
	const struct qp_field_place *place = &event->layout->fields[field];
	if (place->scope == QP_NOWHERE || !bt_field_class_type_is(place->type, type))
		return NULL;
	const bt_field *scope = NULL;
	if (place->scope == QP_IN_PAYLOAD)
		scope = bt_event_borrow_payload_field_const(event->raw);
	else if (place->scope == QP_IN_COMMON_CONTEXT)
		scope = bt_event_borrow_common_context_field_const(event->raw);
	else
		scope = bt_event_borrow_specific_context_field_const(event->raw);
	return bt_field_structure_borrow_member_field_by_index_const(scope, place->index);
}

static int64_t integer_of(const bt_field *field, bt_field_class_type type)
{
	if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		return bt_field_integer_signed_get_value(field);
	if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		return (int64_t)bt_field_integer_unsigned_get_value(field);
	return 0;
}

bool qp_event_has(const struct qp_event *event, int field)
{
	return event->layout->fields[field].scope != QP_NOWHERE;
}

int64_t qp_event_integer(const struct qp_event *event, int field)
{
	const bt_field *value = borrow(event, field, BT_FIELD_CLASS_TYPE_INTEGER);
	return value ? integer_of(value, event->layout->fields[field].type) : 0;
}

double qp_event_real(const struct qp_event *event, int field)
{
	const bt_field *value = borrow(event, field, BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL);
	return value ? bt_field_real_double_precision_get_value(value) : 0;
}

const char *qp_event_string(const struct qp_event *event, int field, size_t *length)
{
	const bt_field *value = borrow(event, field, BT_FIELD_CLASS_TYPE_STRING);
	size_t size = value ? bt_field_string_get_length(value) : 0;
	if (length)
		*length = size;
	/* For an empty string, babeltrace2 2.0 gives the text that the field held before. */
	return size ? bt_field_string_get_value(value) : value ? "" : NULL;
}

const char *qp_event_text(const struct qp_event *event, int field)
{
	const char *text = qp_event_string(event, field, NULL);
	return text ? text : "";
}

bool qp_event_is_readable(const struct qp_event *event, int field, int newest_version)
{
	int64_t version = qp_event_integer(event, field);
	if (version <= newest_version)
		return true;
	qp_model_facts(event->model)->damaged = true;
	qp_model_note(event->model,
		      "The events %s are in format %" G_GINT64_FORMAT
		      ", newer than this qprof reads "
		      "(%d), and were left out. Upgrade qprof.",
		      event->name, version, newest_version);
	return false;
}

size_t qp_event_array_length(const struct qp_event *event, int field)
{
	const bt_field *array = borrow(event, field, BT_FIELD_CLASS_TYPE_ARRAY);
	return array ? bt_field_array_get_length(array) : 0;
}

int64_t qp_event_array_integer(const struct qp_event *event, int field, size_t index)
{
	const bt_field *array = borrow(event, field, BT_FIELD_CLASS_TYPE_ARRAY);
	if (!array || index >= bt_field_array_get_length(array))
		return 0;
	const bt_field *element = bt_field_array_borrow_element_field_by_index_const(array, index);
	return integer_of(element, bt_field_get_class_type(element));
}

/* perf gives -1 for a thread that is exiting. */
static int32_t id_in(const struct qp_event *event, int field)
{
	int32_t id = (int32_t)qp_event_integer(event, field);
	return MAX(id, 0);
}

struct qp_record qp_event_thread_record(const struct qp_event *event, enum qp_record_kind kind)
{
	struct qp_record record = qp_event_record(event, kind);
	record.thread =
		(struct qp_thread_id){ id_in(event, QP_FIELD_PID), id_in(event, QP_FIELD_TID),
				       (uint64_t)qp_event_integer(event, QP_FIELD_PID_NS) };
	record.name = qp_event_string(event, QP_FIELD_THREAD_NAME, NULL);
	return record;
}

int32_t qp_packet_cpu(const bt_packet *packet)
{
	const bt_field *context = bt_packet_borrow_context_field_const(packet);
	const bt_field *cpu =
		context ? bt_field_structure_borrow_member_field_by_name_const(context, "cpu_id")
			: NULL;
	return cpu ? (int32_t)integer_of(cpu, bt_field_get_class_type(cpu)) : QP_NO_CPU;
}
