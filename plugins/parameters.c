#include "plugins/parameters.h"

#include <inttypes.h>

#include "analyzer/store/selection.h"

static const char *const shared[] = { "pid",  "tid",     "begin",   "end",
				      "span", "sysroot", "symbols", NULL };

static char *scalar_text(const bt_value *value)
{
	char real[G_ASCII_DTOSTR_BUF_SIZE];
	if (bt_value_is_string(value))
		return g_strdup(bt_value_string_get(value));
	if (bt_value_is_signed_integer(value))
		return g_strdup_printf("%" PRId64, bt_value_integer_signed_get(value));
	if (bt_value_is_unsigned_integer(value))
		return g_strdup_printf("%" PRIu64, bt_value_integer_unsigned_get(value));
	if (bt_value_is_real(value))
		return g_strdup(g_ascii_dtostr(real, sizeof(real), bt_value_real_get(value)));
	return g_strdup(bt_value_is_bool(value) && bt_value_bool_get(value) ? "true" : "false");
}

static bt_value_map_foreach_entry_const_func_status add_word(const char *key, const bt_value *value,
							     void *words)
{
	bool is_list = bt_value_is_array(value);
	GString *text = g_string_new(NULL);
	for (uint64_t i = 0; i < (is_list ? bt_value_array_get_length(value) : 1); i++) {
		g_autofree char *part = scalar_text(
			is_list ? bt_value_array_borrow_element_by_index_const(value, i) : value);
		g_string_append_printf(text, "%s%s", i ? "," : "", part);
	}
	g_hash_table_insert(words, g_strdup(key), g_string_free(text, FALSE));
	return BT_VALUE_MAP_FOREACH_ENTRY_CONST_FUNC_STATUS_OK;
}

/* One has commas of its own, so an array of them cannot be joined like the others. */
static char **read_spans(const bt_value *map)
{
	const bt_value *value = bt_value_map_borrow_entry_value_const(map, "span");
	if (!value)
		return NULL;
	bool is_list = bt_value_is_array(value);
	uint64_t count = is_list ? bt_value_array_get_length(value) : 1;
	char **spans = g_new0(char *, count + 1);
	for (uint64_t i = 0; i < count; i++)
		spans[i] = scalar_text(
			is_list ? bt_value_array_borrow_element_by_index_const(value, i) : value);
	return spans;
}

static bool check_names(GHashTable *words, const char *const *own, GError **error)
{
	g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(words, NULL);
	for (const char **name = names; *name; name++) {
		if (g_strv_contains(shared, *name) || g_strv_contains(own, *name))
			continue;
		g_autofree char *shared_names = g_strjoinv(", ", (char **)shared);
		g_autofree char *own_names = g_strjoinv(", ", (char **)own);
		return qp_fail_usage(error, "there is no parameter '%s': choose from %s%s%s", *name,
				     own_names, *own_names ? ", " : "", shared_names);
	}
	return true;
}

bool qp_parameters_init(struct qp_parameters *parameters, const bt_value *map,
			const char *const *own, GError **error)
{
	*parameters = (struct qp_parameters){
		.words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
	};
	bt_value_map_foreach_entry_const(map, add_word, parameters->words);
	struct qp_selection *selection = &parameters->selection;
	selection->spans = read_spans(map);
	if (!check_names(parameters->words, own, error) ||
	    !qp_selection_add_ids(&selection->pids, "pid", qp_parameter(parameters, "pid"),
				  error) ||
	    !qp_selection_add_ids(&selection->tids, "tid", qp_parameter(parameters, "tid"),
				  error) ||
	    !qp_selection_set_range(selection, qp_parameter(parameters, "begin"),
				    qp_parameter(parameters, "end"), error))
		return false;
	parameters->symbolizer = qp_symbolizer_create(qp_parameter(parameters, "sysroot"),
						      qp_parameter(parameters, "symbols"), error);
	return parameters->symbolizer;
}

void qp_parameters_deinit(struct qp_parameters *parameters)
{
	qp_symbolizer_destroy(parameters->symbolizer);
	qp_selection_clear(&parameters->selection);
	g_hash_table_destroy(parameters->words);
}

const char *qp_parameter(const struct qp_parameters *parameters, const char *name)
{
	return g_hash_table_lookup(parameters->words, name);
}
