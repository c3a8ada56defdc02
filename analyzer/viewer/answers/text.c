/* Writes an answer as JSON text, with the tables of functions and modules that several share. */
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
			      : json_sprintf("%" PRIx64 "+%" PRIx64 "%s",
					     function->module ? function->module->key : 0,
					     function->offset,
					     function->inherited_from ? "+inherited" : "");
	json_object_set_new(object, "key", key);
	json_object_set_new(object, "label", qp_json_text(row->full_label));
	return object;
}

struct module_sums {
	uint64_t functions, calls;
	struct qp_times self;
};

static json_t *describe_modules(const struct qp_profile *profile)
{
	g_autoptr(GHashTable) by_path =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	QP_FOR_EACH(const struct qp_row, row, profile->rows) {
		const struct qp_module *module = row->function->module;
		const char *path = module && module->path ? module->path : "";
		if (!g_hash_table_contains(by_path, path))
			g_hash_table_insert(by_path, (char *)path, g_new0(struct module_sums, 1));
		struct module_sums *sums = g_hash_table_lookup(by_path, path);
		sums->functions++;
		sums->calls += row->figures->durations.count;
		qp_times_add(&sums->self, &row->figures->self);
	}
	json_t *modules = json_array();
	GHashTableIter iterator;
	gpointer path;
	gpointer value;
	for (g_hash_table_iter_init(&iterator, by_path);
	     g_hash_table_iter_next(&iterator, &path, &value);) {
		const struct module_sums *sums = value;
		json_array_append_new(modules,
				      json_pack("{so so so so}", "module", qp_json_text(path),
						"functions", qp_json_count(sums->functions),
						"calls", qp_json_count(sums->calls), "self",
						qp_json_times(&sums->self)));
	}
	return modules;
}

void qp_answer_begin(struct qp_answer *answer)
{
	answer->json = qp_json_begin(open_memstream(&answer->text, &answer->size));
}

char *qp_answer_end(struct qp_answer *answer)
{
	qp_json_end(&answer->json);
	fclose(answer->json.out);
	return answer->text;
}

char *qp_answer_end_with_profile(struct qp_answer *answer, const struct qp_profile *profile)
{
	qp_json_write(&answer->json, "modules", describe_modules(profile));
	qp_json_begin_list(&answer->json, "functions");
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		qp_json_write_element(&answer->json, describe_function(row));
	return qp_answer_end(answer);
}
