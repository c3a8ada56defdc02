#include "analyzer/output/tags.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/json.h"

json_t *qp_tag_value_json(const struct qp_tag *tag)
{
	return tag->text ? qp_json_text(tag->text) : json_integer(tag->number);
}

json_t *qp_tags_json(const struct qp_tags *tags)
{
	json_t *object = json_object();
	QP_FOR_EACH_TAG(tag, tags) {
		g_autofree char *name = g_utf8_make_valid(tag.name, -1);
		json_object_set_new(object, name, qp_tag_value_json(&tag));
	}
	return object;
}

static bool is_plain_word(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at == ' ' || *at == '"' || *at == '=' || g_ascii_iscntrl(*at))
			return false;
	return *text;
}

static void append_word(GString *text, const char *word)
{
	if (is_plain_word(word)) {
		g_string_append(text, word);
		return;
	}
	json_t *string = qp_json_text(word);
	char *quoted = json_dumps(string, JSON_ENCODE_ANY);
	g_string_append(text, quoted);
	free(quoted);
	json_decref(string);
}

static void append_tag(GString *text, const struct qp_tag *tag)
{
	append_word(text, tag->name);
	g_string_append_c(text, '=');
	if (tag->text)
		append_word(text, tag->text);
	else
		g_string_append_printf(text, "%" PRId64, tag->number);
}

char *qp_tag_text(const struct qp_tag *tag)
{
	GString *text = g_string_new(NULL);
	append_tag(text, tag);
	return g_string_free(text, FALSE);
}

char *qp_tags_text(const struct qp_tags *tags)
{
	GString *text = g_string_new(NULL);
	QP_FOR_EACH_TAG(tag, tags) {
		g_string_append(text, text->len ? " " : "");
		append_tag(text, &tag);
	}
	return g_string_free(text, FALSE);
}
