/* A rebuild changes build IDs and offsets, so functions are paired by name and origin. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/query/diff.h"
#include "common/containers.h"
#include "common/loops.h"

enum {
	OLD,
	NEW
};

/* The functions of both profiles that have one name. */
struct namesakes {
	char *name;
	struct qp_symbolizer *symbolizer; /* it knows the names of both profiles */
	GArray *sides[2]; /* of struct qp_diff_side; the row is NULL once it is paired */
	bool is_ambiguous;
	bool lacks_files; /* one has no source file, as after its binary was rebuilt in place */
};

/* The file name without a library's version. */
static char *module_name(const struct qp_function *function)
{
	if (!function->module || !function->module->path)
		return g_strdup("");
	char *name = g_path_get_basename(function->module->path);
	char *version = strstr(name, ".so.");
	if (version)
		version[strlen(".so")] = '\0';
	return name;
}

/* A run-time address differs from run to run, and an offset holds for one build only. */
static char *lasting_name(const struct qp_function *function)
{
	if (!function->unnamed_reason || !function->module)
		return g_strdup(function->name);
	g_autofree char *module = module_name(function);
	return g_strdup_printf("%s+0x%" PRIx64 "%s", module, function->offset,
			       function->inherited_from ? QP_INHERITED_MARK : "");
}

static void destroy_namesakes(gpointer data)
{
	struct namesakes *group = data;
	g_array_unref(group->sides[OLD]);
	g_array_unref(group->sides[NEW]);
	g_free(group->name);
	g_free(group);
}

static struct namesakes *namesakes_of(GHashTable *by_key, GPtrArray *groups,
				      const struct qp_function *function)
{
	g_autofree char *name = lasting_name(function);
	uint64_t build = function->unnamed_reason && function->module ? function->module->key : 0;
	g_autofree char *key = g_strdup_printf("%d %" PRIx64 " %s", function->kind, build, name);
	struct namesakes *group = g_hash_table_lookup(by_key, key);
	if (!group) {
		group = g_new0(struct namesakes, 1);
		group->name = g_steal_pointer(&name);
		for (int side = OLD; side <= NEW; side++)
			group->sides[side] = g_array_new(FALSE, TRUE, sizeof(struct qp_diff_side));
		g_hash_table_insert(by_key, g_steal_pointer(&key), group);
		g_ptr_array_add(groups, group);
	}
	return group;
}

static struct qp_diff_side *side_at(const GArray *sides, guint index)
{
	return &g_array_index(sides, struct qp_diff_side, index);
}

static void add_copy(struct qp_diff_side *side, const struct qp_figures *figures)
{
	side->copies++;
	qp_durations_merge(&side->durations, &figures->durations);
	qp_call_sums_merge(&side->sums,
			   &(struct qp_call_sums){ figures->durations.count, figures->incomplete,
						   figures->migrations, figures->total,
						   figures->self });
	/* A time that n samples make up has a standard error of time / sqrt(n). */
	double running_ns = (double)figures->total.ns[QP_RUNNING];
	if (figures->samples && !figures->durations.sum_ns)
		side->sampling_variance += running_ns * running_ns / (double)figures->samples;
}

static struct qp_diff_side take(struct qp_diff_side *side)
{
	if (!side)
		return (struct qp_diff_side){ 0 };
	struct qp_diff_side taken = *side;
	side->row = NULL;
	return taken;
}

static void add_pair(GPtrArray *pairs, const struct namesakes *group, struct qp_diff_side *old,
		     struct qp_diff_side *new)
{
	struct qp_function *function = (new ? new : old)->row->function;
	struct qp_diff_pair *pair = g_new(struct qp_diff_pair, 1);
	*pair = (struct qp_diff_pair){ take(old), take(new), .name = g_strdup(group->name) };
	g_autofree char *origin =
		group->lacks_files ? module_name(function) : g_path_get_basename(function->file);
	const char *label = function->unnamed_reason
				    ? group->name
				    : qp_symbolizer_label(group->symbolizer, function);
	pair->label =
		group->is_ambiguous ? g_strdup_printf("%s [%s]", label, origin) : g_strdup(label);
	g_ptr_array_add(pairs, pair);
}

/* What two namesakes must share to be taken for the same function. */
struct likeness {
	unsigned path_names; /* at the end of their source files' paths */
	bool module;
};

static char *key_of(const struct qp_function *function, struct likeness likeness)
{
	const char *file = likeness.path_names ? function->file : "";
	const char *tail = file + strlen(file);
	for (unsigned left = likeness.path_names; left && tail > file;)
		left -= *--tail == '/';
	g_autofree char *module = likeness.module ? module_name(function) : g_strdup("");
	return g_strconcat(module, "/", tail + (*tail == '/'), NULL);
}

static void pair_alike(GPtrArray *pairs, struct namesakes *group, struct likeness likeness)
{
	g_autoptr(GHashTable) waiting = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							      (GDestroyNotify)g_queue_free);
	QP_FOR_EACH_VALUE(struct qp_diff_side, new, group->sides[NEW]) {
		g_autofree char *key = new->row ? key_of(new->row->function, likeness) : NULL;
		if (key && !g_hash_table_contains(waiting, key))
			g_hash_table_insert(waiting, g_strdup(key), g_queue_new());
		if (key)
			g_queue_push_tail(g_hash_table_lookup(waiting, key), new);
	}
	QP_FOR_EACH_VALUE(struct qp_diff_side, old, group->sides[OLD]) {
		g_autofree char *key = old->row ? key_of(old->row->function, likeness) : NULL;
		GQueue *alike = key ? g_hash_table_lookup(waiting, key) : NULL;
		if (alike && alike->length)
			add_pair(pairs, group, old, g_queue_pop_head(alike));
	}
}

static unsigned most_path_names(const GArray *sides)
{
	unsigned most = 0;
	QP_FOR_EACH_VALUE(const struct qp_diff_side, side, sides) {
		unsigned names = 1;
		for (const char *at = side->row->function->file; *at; at++)
			names += *at == '/';
		most = MAX(most, names);
	}
	return most;
}

static void pair_by_origin(GPtrArray *pairs, struct namesakes *group)
{
	if (group->lacks_files) {
		pair_alike(pairs, group, (struct likeness){ .module = true });
		return;
	}
	for (unsigned names = most_path_names(group->sides[OLD]); names; names--) {
		pair_alike(pairs, group, (struct likeness){ names, true });
		pair_alike(pairs, group, (struct likeness){ names, false });
	}
}

/* A name that each profile has once is one function, also if it moved to another file. */
static void pair_up(GPtrArray *pairs, struct namesakes *group)
{
	const GArray *olds = group->sides[OLD];
	const GArray *news = group->sides[NEW];
	group->is_ambiguous = olds->len > 1 || news->len > 1;
	if (group->is_ambiguous)
		pair_by_origin(pairs, group);
	else if (olds->len && news->len)
		add_pair(pairs, group, side_at(olds, 0), side_at(news, 0));
	QP_FOR_EACH_VALUE(struct qp_diff_side, old, olds)
		if (old->row)
			add_pair(pairs, group, old, NULL);
	QP_FOR_EACH_VALUE(struct qp_diff_side, new, news)
		if (new->row)
			add_pair(pairs, group, NULL, new);
}

/* Copies in one source file and binary share a side. `places` finds it: its index plus one. */
static struct qp_diff_side *side_for(GHashTable *places, const struct namesakes *group, int which,
				     const struct qp_row *row)
{
	GArray *sides = group->sides[which];
	g_autofree char *module = module_name(row->function);
	g_autofree char *key = g_strdup_printf("%p %s/%s", (void *)sides, module,
					       group->lacks_files ? "" : row->function->file);
	guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
	if (!place) {
		g_array_append_val(sides, ((struct qp_diff_side){ .row = row }));
		place = sides->len;
		g_hash_table_insert(places, g_steal_pointer(&key), GUINT_TO_POINTER(place));
	}
	return side_at(sides, place - 1);
}

static void destroy_pair(gpointer data)
{
	struct qp_diff_pair *pair = data;
	qp_durations_clear(&pair->old.durations);
	qp_durations_clear(&pair->new.durations);
	g_free(pair->name);
	g_free(pair->label);
	g_free(pair);
}

GPtrArray *qp_diff_match(const struct qp_profile *old, const struct qp_profile *new)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(destroy_namesakes);
	g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (int side = OLD; side <= NEW; side++)
		QP_FOR_EACH(const struct qp_row, row, (side == OLD ? old : new)->rows)
			namesakes_of(by_key, groups, row->function)->lacks_files |=
				!row->function->file;
	for (int side = OLD; side <= NEW; side++) {
		QP_FOR_EACH(const struct qp_row, row, (side == OLD ? old : new)->rows) {
			struct namesakes *group = namesakes_of(by_key, groups, row->function);
			add_copy(side_for(places, group, side, row), row->figures);
		}
	}
	GPtrArray *pairs = g_ptr_array_new_with_free_func(destroy_pair);
	QP_FOR_EACH(struct namesakes, group, groups) {
		group->symbolizer = new->symbolizer;
		pair_up(pairs, group);
	}
	return pairs;
}
