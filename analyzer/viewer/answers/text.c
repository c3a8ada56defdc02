/* What all answers share. */
#include <inttypes.h>

#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

static int append_text(const char *text, size_t size, void *string)
{
	g_string_append_len(string, text, (gssize)size);
	return 0;
}

char *qp_answer_text(json_t *object)
{
	GString *text = g_string_new(NULL);
	json_object_set_new(object, "schema", json_integer(QP_JSON_SCHEMA));
	json_dump_callback(object, append_text, text, JSON_COMPACT);
	json_decref(object);
	return g_string_free(text, FALSE);
}

/* Its "key" is the same in every reading of a trace. */
static json_t *describe_function(const struct qp_row *row)
{
	const struct qp_function *function = row->function;
	json_t *object = qp_json_function(row);
	json_t *key = function->kind == QP_FUNCTION_LABEL
			      ? json_sprintf("block:%s", function->name)
			      : json_sprintf("%" PRIx64 "+%" PRIx64,
					     function->module ? function->module->key : 0,
					     function->offset);
	json_object_set_new(object, "key", key);
	json_object_set_new(object, "label", qp_json_text(row->label));
	return object;
}

/* One at a time, as a function takes ten times more memory as an object than as text. */
char *qp_answer_with_functions(json_t *object, const struct qp_profile *profile)
{
	char *text = NULL;
	size_t size = 0;
	struct qp_json_writer writer = qp_json_begin(open_memstream(&text, &size));
	qp_json_write_members(&writer, object);
	qp_json_begin_list(&writer, "functions");
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		qp_json_write_element(&writer, describe_function(row));
	qp_json_end(&writer);
	fclose(writer.out);
	return text;
}
