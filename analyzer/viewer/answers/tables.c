/* The tables of a selection: what `qprof report` shows in its views, from one pass. */
#include "analyzer/reports/call_graph.h"
#include "analyzer/reports/call_tree.h"
#include "analyzer/reports/migrations/migrations.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

#define MAX_TREE_NODES 20000
#define MAX_ARCS 50000

struct gathered {
	GPtrArray *stack_sums, *arcs;
};

struct module_sums {
	uint64_t functions, calls;
	struct qp_times self;
};

json_t *qp_answer_modules(const struct qp_profile *profile)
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

static void gather(void *data, struct qp_model *model)
{
	struct gathered *gathered = data;
	g_ptr_array_add(gathered->stack_sums, qp_stack_sums_observe(model));
	g_ptr_array_add(gathered->arcs, qp_arcs_observe(model));
}

static json_t *describe_sums(const struct qp_call_sums *sums, const struct qp_row *row,
			     const char *key, json_t *value)
{
	json_t *object = qp_json_call_sums(NULL, sums);
	json_object_del(object, "name");
	json_object_set_new(object, "function", json_integer(row->index));
	json_object_set_new(object, key, value);
	return object;
}

static void add_tree(json_t *tables, const struct qp_profile *profile, const GPtrArray *stack_sums)
{
	g_autoptr(GPtrArray) nodes = qp_call_tree_build(profile, stack_sums, NULL, NULL);
	struct qp_cutoff cutoff = qp_cutoff_for(nodes, MAX_TREE_NODES);
	json_t *tree = json_array();
	uint32_t deepest_allowed = 0;
	QP_FOR_EACH(const struct qp_tree_node, node, nodes) {
		if (node->depth > deepest_allowed)
			continue;
		bool kept =
			node->depth < QP_MAX_CALL_ROWS && qp_cutoff_passes(&cutoff, &node->sums);
		deepest_allowed = node->depth + kept;
		if (kept)
			json_array_append_new(tree, describe_sums(&node->sums, node->row, "depth",
								  json_integer(node->depth)));
	}
	json_object_set_new(tables, "tree_left_out",
			    qp_json_count(nodes->len - json_array_size(tree)));
	json_object_set_new(tables, "tree", tree);
}

static void add_arcs(json_t *tables, const struct qp_profile *profile, const GPtrArray *sets)
{
	g_autoptr(GPtrArray) arcs = qp_arcs_merge(profile, sets);
	struct qp_cutoff cutoff = qp_cutoff_for(arcs, MAX_ARCS);
	json_t *list = json_array();
	QP_FOR_EACH(const struct qp_arc, arc, arcs) {
		if (!qp_cutoff_passes(&cutoff, &arc->sums))
			continue;
		json_t *caller =
			arc->caller ? json_integer(qp_profile_row_of(profile, arc->caller)->index)
				    : json_null();
		json_array_append_new(list, describe_sums(&arc->sums,
							  qp_profile_row_of(profile, arc->callee),
							  "caller", caller));
	}
	json_object_set_new(tables, "arcs_left_out",
			    qp_json_count(arcs->len - json_array_size(list)));
	json_object_set_new(tables, "arcs", list);
}

static json_t *describe_threads(const struct qp_profile *profile)
{
	json_t *threads = json_array();
	for (guint host = 0; host < profile->models->len; host++) {
		g_autoptr(GPtrArray) listed = qp_model_listed_threads(profile->models->pdata[host]);
		QP_FOR_EACH(const struct qp_thread, thread, listed) {
			json_t *object = qp_json_thread(profile->symbolizer, thread);
			json_object_set_new(object, "host", json_integer(host));
			json_array_append_new(threads, object);
		}
	}
	return threads;
}

char *qp_answer_tables(const struct qp_reader *reader, bool with_tree, GError **error)
{
	g_autoptr(GPtrArray) stack_sums = g_ptr_array_new_with_free_func(qp_stack_sums_destroy);
	g_autoptr(GPtrArray) arcs =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_destroy);
	struct gathered gathered = { stack_sums, arcs };
	g_auto(qp_pass) pass = { with_tree ? gather : NULL, &gathered, .parallel = true };
	if (!qp_reader_read(reader, &pass, error))
		return NULL;

	json_t *tables = json_pack("{so so}", "threads", describe_threads(pass.profile), "modules",
				   qp_answer_modules(pass.profile));
	if (with_tree) {
		add_tree(tables, pass.profile, stack_sums);
		add_arcs(tables, pass.profile, arcs);
	}
	return qp_answer_with_functions(tables, pass.profile);
}

char *qp_answer_migrations(const struct qp_reader *reader, GError **error)
{
	g_autoptr(GPtrArray) logs = qp_migration_logs_create();
	g_auto(qp_pass) pass = { qp_migration_logs_prepare, logs, .parallel = true };
	if (!qp_reader_read(reader, &pass, error))
		return NULL;
	return qp_answer_text(qp_migrations_summary_json(pass.profile, logs));
}
