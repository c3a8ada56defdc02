#include "analyzer/model/functions.h"

struct qp_functions {
	GPtrArray *all; /* owns the functions */
	GPtrArray *dropped;
	GHashTable *code;    /* a set of functions */
	GHashTable *labels;  /* name to function */
	GHashTable *modules; /* key to module, which it owns */
};

static guint hash_code(gconstpointer key)
{
	const struct qp_function *function = key;
	return (guint)function->offset * 31 + g_direct_hash(function->module);
}

static gboolean is_same_code(gconstpointer left, gconstpointer right)
{
	const struct qp_function *a = left;
	const struct qp_function *b = right;
	return a->module == b->module && a->offset == b->offset;
}

static void destroy_function(gpointer data)
{
	struct qp_function *function = data;
	qp_figures_clear(&function->figures);
	g_free(function->name);
	g_free(function->file);
	g_free(function);
}

static void destroy_module(gpointer data)
{
	struct qp_module *module = data;
	g_free(module->path);
	g_free(module->build_id);
	g_free(module->debug_link);
	g_hash_table_destroy(module->recorded_names);
	g_free(module);
}

struct qp_functions *qp_functions_create(void)
{
	struct qp_functions *functions = g_new(struct qp_functions, 1);
	*functions = (struct qp_functions){
		.all = g_ptr_array_new_with_free_func(destroy_function),
		.dropped = g_ptr_array_new(),
		.code = g_hash_table_new(hash_code, is_same_code),
		.labels = g_hash_table_new(g_str_hash, g_str_equal),
		.modules = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, destroy_module),
	};
	return functions;
}

void qp_functions_destroy(struct qp_functions *functions)
{
	g_hash_table_destroy(functions->code);
	g_hash_table_destroy(functions->labels);
	g_hash_table_destroy(functions->modules);
	g_ptr_array_unref(functions->dropped);
	g_ptr_array_unref(functions->all);
	g_free(functions);
}

struct qp_module *qp_functions_module(struct qp_functions *functions, uint64_t key)
{
	struct qp_module *module = g_hash_table_lookup(functions->modules, &key);
	if (!module) {
		module = g_new0(struct qp_module, 1);
		module->key = key;
		module->recorded_names =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
		g_hash_table_insert(functions->modules, &module->key, module);
	}
	return module;
}

static struct qp_function *add(struct qp_functions *functions, const struct qp_function *pattern)
{
	struct qp_function *function = g_memdup2(pattern, sizeof(*pattern));
	function->index = functions->all->len;
	g_ptr_array_add(functions->all, function);
	return function;
}

struct qp_function *qp_functions_code(struct qp_functions *functions, struct qp_module *module,
				      uint64_t offset, uint64_t address)
{
	struct qp_function wanted = { .module = module, .offset = offset, .address = address };
	struct qp_function *function = g_hash_table_lookup(functions->code, &wanted);
	if (!function) {
		function = add(functions, &wanted);
		g_hash_table_add(functions->code, function);
	}
	if (!function->address)
		function->address = address;
	return function;
}

void qp_functions_place(struct qp_functions *functions, struct qp_function *function,
			struct qp_module *module, uint64_t offset)
{
	g_hash_table_remove(functions->code, function);
	function->module = module;
	function->offset = offset;
	if (function->inherited) {
		function->inherited->module = module;
		function->inherited->offset = offset;
	}
	if (!g_hash_table_contains(functions->code, function))
		g_hash_table_add(functions->code, function);
}

struct qp_function *qp_functions_label(struct qp_functions *functions, const char *name)
{
	g_autofree char *valid = g_utf8_make_valid(name, -1);
	struct qp_function *function = g_hash_table_lookup(functions->labels, valid);
	if (!function) {
		function = add(functions, &(struct qp_function){ .kind = QP_FUNCTION_LABEL });
		function->name = g_steal_pointer(&valid);
		g_hash_table_insert(functions->labels, function->name, function);
	}
	return function;
}

struct qp_function *qp_functions_inherited(struct qp_functions *functions,
					   struct qp_function *function)
{
	if (!function->inherited) {
		struct qp_function pattern = { .inherited_from = function,
					       .kind = function->kind,
					       .module = function->module,
					       .offset = function->offset,
					       .address = function->address };
		function->inherited = add(functions, &pattern);
		if (function->name)
			qp_function_name_inherited(function->inherited);
	}
	return function->inherited;
}

/* Keeps an equal text, which others may be pointing at. */
static void take_text(char **text, char *new_text)
{
	if (g_strcmp0(*text, new_text) == 0) {
		g_free(new_text);
		return;
	}
	g_free(*text);
	*text = new_text;
}

const char *qp_function_name_inherited(struct qp_function *inherited)
{
	const struct qp_function *original = inherited->inherited_from;
	take_text(&inherited->name, g_strconcat(original->name, QP_INHERITED_MARK, NULL));
	take_text(&inherited->file, g_strdup(original->file));
	inherited->line = original->line;
	inherited->unnamed_reason = original->unnamed_reason;
	return inherited->name;
}

const GPtrArray *qp_functions_all(const struct qp_functions *functions)
{
	return functions->all;
}

void qp_functions_drop(struct qp_functions *functions, struct qp_function *function,
		       struct qp_drop drop)
{
	if (function->is_dropped)
		return;
	function->is_dropped = true;
	function->dropped = drop;
	function->dropped.calls_read = function->figures.durations.count;
	if (function->is_recorded)
		qp_figures_clear(&function->figures);
	function->is_recorded = false;
	g_ptr_array_add(functions->dropped, function);
}

const GPtrArray *qp_functions_dropped(const struct qp_functions *functions)
{
	return functions->dropped;
}

void qp_module_describe(struct qp_module *module, const char *path, const char *build_id)
{
	if (path && *path && !module->path)
		module->path = g_strdup(path);
	if (build_id && *build_id && !module->build_id)
		module->build_id = g_strdup(build_id);
}

void qp_module_record_name(struct qp_module *module, uint64_t offset, const char *symbol)
{
	if (!g_hash_table_contains(module->recorded_names, &offset))
		g_hash_table_insert(module->recorded_names, g_memdup2(&offset, sizeof(offset)),
				    g_strdup(symbol));
}

const char *qp_module_recorded_name(const struct qp_module *module, uint64_t offset)
{
	return module->recorded_names ? g_hash_table_lookup(module->recorded_names, &offset) : NULL;
}

void qp_figures_merge(struct qp_figures *into, const struct qp_figures *from)
{
	qp_durations_merge(&into->durations, &from->durations);
	qp_times_add(&into->total, &from->total);
	qp_times_add(&into->self, &from->self);
	into->incomplete += from->incomplete;
	into->migrations += from->migrations;
	into->samples += from->samples;
	into->self_samples += from->self_samples;
	into->callees += from->callees;
	qp_faults_add(&into->faults, from->faults);
	into->fault_ns += from->fault_ns;
	into->stalled_ns += from->stalled_ns;
	into->excluded_calls += from->excluded_calls;
	into->dropped_calls += from->dropped_calls;
	if (from->longest.wall_ns > into->longest.wall_ns)
		into->longest = from->longest;
}

void qp_figures_clear(struct qp_figures *figures)
{
	qp_durations_clear(&figures->durations);
	*figures = (struct qp_figures){ 0 };
}
