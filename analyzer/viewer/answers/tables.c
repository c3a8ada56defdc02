/* The tables of a selection: what `qprof report` shows in its views, from one pass. */
#include "analyzer/output/call_figures.h"
#include "analyzer/query/call_graph.h"
#include "analyzer/query/call_tree.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

#define MAX_TREE_NODES 20000
#define MAX_ARCS 50000

struct qp_tree_sums {
	GPtrArray *stack_sums, *arcs;
};

struct qp_tree_sums *qp_tree_sums_create(void)
{
	struct qp_tree_sums sums = {
		g_ptr_array_new_with_free_func(qp_stack_sums_destroy),
		g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_destroy),
	};
	return g_memdup2(&sums, sizeof(sums));
}

void qp_tree_sums_destroy(struct qp_tree_sums *sums)
{
	g_ptr_array_unref(sums->stack_sums);
	g_ptr_array_unref(sums->arcs);
	g_free(sums);
}

void qp_tree_sums_prepare(void *data, struct qp_model *model)
{
	const struct qp_tree_sums *sums = data;
	g_ptr_array_add(sums->stack_sums, qp_stack_sums_observe(model));
	g_ptr_array_add(sums->arcs, qp_arcs_observe(model));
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

static void write_threads(struct qp_json_writer *json, const struct qp_profile *profile)
{
	qp_json_begin_list(json, "threads");
	for (guint host = 0; host < profile->models->len; host++) {
		g_autoptr(GPtrArray) listed = qp_model_listed_threads(profile->models->pdata[host]);
		QP_FOR_EACH(const struct qp_thread, thread, listed) {
			json_t *object = qp_json_thread(profile->symbolizer, thread);
			json_object_set_new(object, "host", json_integer(host));
			qp_json_write_element(json, object);
		}
	}
}

char *qp_answer_tables(const struct qp_profile *profile, const struct qp_tree_sums *tree)
{
	struct qp_answer answer;
	qp_answer_begin(&answer);
	write_threads(&answer.json, profile);
	if (tree) {
		json_t *tables = json_object();
		add_tree(tables, profile, tree->stack_sums);
		add_arcs(tables, profile, tree->arcs);
		qp_json_write_members(&answer.json, tables);
	}
	return qp_answer_end_with_profile(&answer, profile);
}
