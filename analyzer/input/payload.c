#include "analyzer/input/payload.h"

#include <glib.h>
#include <inttypes.h>

#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

static bool is(const bt_field *field, bt_field_class_type type)
{
	return bt_field_class_type_is(bt_field_get_class_type(field), type);
}

static uint64_t bits_of(const bt_field *integer)
{
	return is(integer, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)
		       ? (uint64_t)bt_field_integer_signed_get_value(integer)
		       : bt_field_integer_unsigned_get_value(integer);
}

/* The first name that an enumeration has for the value, or NULL. */
static const char *label_of(const bt_field *integer)
{
	bt_field_class_enumeration_mapping_label_array labels = NULL;
	uint64_t count = 0;
	if (is(integer, BT_FIELD_CLASS_TYPE_SIGNED_ENUMERATION))
		bt_field_enumeration_signed_get_mapping_labels(integer, &labels, &count);
	else if (is(integer, BT_FIELD_CLASS_TYPE_UNSIGNED_ENUMERATION))
		bt_field_enumeration_unsigned_get_mapping_labels(integer, &labels, &count);
	return count ? labels[0] : NULL;
}

static bool is_hexadecimal(const bt_field *integer)
{
	return bt_field_class_integer_get_preferred_display_base(bt_field_borrow_class_const(
		       integer)) == BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL;
}

/* Whether it is an integer that a tag's number shows as the program meant it. */
static bool is_plain_number(const bt_field *field)
{
	return is(field, BT_FIELD_CLASS_TYPE_INTEGER) && !is_hexadecimal(field) &&
	       !label_of(field) &&
	       (is(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) || bits_of(field) <= INT64_MAX);
}

static void append_integer(GString *text, const bt_field *integer)
{
	if (label_of(integer))
		g_string_append(text, label_of(integer));
	else if (is_hexadecimal(integer))
		g_string_append_printf(text, "0x%" PRIx64, bits_of(integer));
	else if (is_plain_number(integer))
		g_string_append_printf(text, "%" PRId64, (int64_t)bits_of(integer));
	else
		g_string_append_printf(text, "%" PRIu64, bits_of(integer));
}

static void append_real(GString *text, const char *format, double value)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];
	g_string_append(text, g_ascii_formatd(digits, sizeof(digits), format, value));
}

/* False, and nothing appended, for a field that is made of others. */
static bool append_scalar(GString *text, const bt_field *field)
{
	if (is(field, BT_FIELD_CLASS_TYPE_INTEGER))
		append_integer(text, field);
	else if (is(field, BT_FIELD_CLASS_TYPE_STRING))
		g_string_append_len(text, bt_field_string_get_value(field),
				    (gssize)bt_field_string_get_length(field));
	else if (is(field, BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL))
		append_real(text, "%.15g", bt_field_real_double_precision_get_value(field));
	else if (is(field, BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL))
		append_real(text, "%.7g", bt_field_real_single_precision_get_value(field));
	else if (is(field, BT_FIELD_CLASS_TYPE_BOOL))
		g_string_append(text, bt_field_bool_get_value(field) ? "true" : "false");
	else
		return false;
	return true;
}

/* An array ends once the text is longer than `limit`. */
static bool set_text(GString *text, const bt_field *field, size_t limit)
{
	g_string_truncate(text, 0);
	if (!is(field, BT_FIELD_CLASS_TYPE_ARRAY))
		return append_scalar(text, field);
	for (uint64_t i = 0; i < bt_field_array_get_length(field) && text->len <= limit; i++) {
		g_string_append(text, i ? "," : "");
		if (!append_scalar(text,
				   bt_field_array_borrow_element_field_by_index_const(field, i)))
			return false;
	}
	return true;
}

bool qp_payload_is_users_field(const char *name)
{
	return *name != '_' || !g_str_has_suffix(name, "_length");
}

struct qp_tags *qp_payload_tags(const bt_event *event)
{
	const bt_field *payload = bt_event_borrow_payload_field_const(event);
	if (!payload)
		return NULL;
	const bt_field_class *class = bt_field_borrow_class_const(payload);
	g_autoptr(GString) text = g_string_new(NULL);
	struct qp_tags *tags = NULL;
	for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(class); i++) {
		const bt_field *field =
			bt_field_structure_borrow_member_field_by_index_const(payload, i);
		const char *name = bt_field_class_structure_member_get_name(
			bt_field_class_structure_borrow_member_by_index_const(class, i));
		if (!qp_payload_is_users_field(name))
			continue;
		if (is_plain_number(field))
			qp_tags_set(&tags,
				    &(struct qp_tag){ name, .number = (int64_t)bits_of(field) });
		else if (set_text(text, field, QP_MAX_TAG_LENGTH))
			qp_tags_set(&tags, &(struct qp_tag){ name, .text = text->str });
	}
	return tags;
}

const bt_field *qp_payload_borrow_field(const bt_event *event, const char *name)
{
	const bt_field *scopes[] = { bt_event_borrow_payload_field_const(event),
				     bt_event_borrow_specific_context_field_const(event),
				     bt_event_borrow_common_context_field_const(event) };
	const bt_field *field = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(scopes) && !field; i++)
		if (scopes[i])
			field = bt_field_structure_borrow_member_field_by_name_const(scopes[i],
										     name);
	return field;
}

uint64_t qp_payload_key(const bt_field *field)
{
	if (is(field, BT_FIELD_CLASS_TYPE_INTEGER))
		return bits_of(field);
	g_autoptr(GString) text = g_string_new(NULL);
	set_text(text, field, SIZE_MAX);
	uint64_t hash = FNV_OFFSET;
	for (const char *at = text->str; *at; at++)
		hash = (hash ^ (uint8_t)*at) * FNV_PRIME;
	return hash;
}
