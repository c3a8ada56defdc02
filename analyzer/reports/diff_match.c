/* A rebuild changes build IDs and offsets, so functions are paired by name and origin. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/reports/diff.h"
#include "analyzer/reports/numbers.h"
#include "common/loops.h"

enum {
	OLD,
	NEW
};

/* The functions of both profiles that have one name. */
struct namesakes {
	char *name;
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

static bool share_module(const struct qp_function *a, const struct qp_function *b)
{
	g_autofree char *left = module_name(a);
	g_autofree char *right = module_name(b);
	return g_str_equal(left, right);
}

/* A run-time address differs from run to run, and an offset holds for one build only. */
static char *lasting_name(const struct qp_function *function)
{
	if (!function->unnamed_reason || !function->module)
		return g_strdup(function->name);
	g_autofree char *module = module_name(function);
	return g_strdup_printf("%s+0x%" PRIx64, module, function->offset);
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

static struct qp_diff_side *side_for(GArray *sides, const struct qp_row *row, bool by_file)
{
	for (guint i = 0; i < sides->len; i++) {
		const struct qp_function *other = side_at(sides, i)->row->function;
		if ((!by_file || g_str_equal(other->file, row->function->file)) &&
		    share_module(other, row->function))
			return side_at(sides, i);
	}
	g_array_append_val(sides, ((struct qp_diff_side){ .row = row }));
	return side_at(sides, sides->len - 1);
}

static void add_copy(struct qp_diff_side *side, const struct qp_figures *figures)
{
	side->copies++;
	qp_call_sums_merge(&side->sums,
			   &(struct qp_call_sums){ figures->durations.count, figures->incomplete,
						   figures->migrations, figures->total,
						   figures->self });
	/* A time that n samples make up has a standard error of time / sqrt(n). */
	double running_ns = (double)figures->total.ns[QP_RUNNING];
	if (figures->samples && !figures->durations.sum_ns)
		side->sampling_variance += running_ns * running_ns / (double)figures->samples;
}

/* How many names two paths have in common at their ends. */
static unsigned common_tail(const char *a, const char *b)
{
	g_auto(GStrv) left = g_strsplit(a, "/", -1);
	g_auto(GStrv) right = g_strsplit(b, "/", -1);
	unsigned count = 0;
	for (guint i = g_strv_length(left), j = g_strv_length(right);
	     i && j && g_str_equal(left[i - 1], right[j - 1]); i--, j--)
		count++;
	return count;
}

/* Of two namesakes; 0 if nothing says that they are the same function. */
static unsigned likeness(const struct namesakes *group, const struct qp_function *a,
			 const struct qp_function *b)
{
	if (group->lacks_files)
		return share_module(a, b);
	unsigned tail = common_tail(a->file, b->file);
	return tail ? 2 * tail + share_module(a, b) : 0;
}

static struct qp_diff_side take(struct qp_diff_side *side)
{
	struct qp_diff_side taken = side ? *side : (struct qp_diff_side){ 0 };
	if (side)
		side->row = NULL;
	return taken;
}

static void add_pair(GPtrArray *pairs, const struct namesakes *group, struct qp_diff_side *old,
		     struct qp_diff_side *new)
{
	struct qp_diff_pair *pair = g_new(struct qp_diff_pair, 1);
	*pair = (struct qp_diff_pair){ take(old), take(new), .name = g_strdup(group->name) };
	const struct qp_function *function = (new ? pair->new : pair->old).row->function;
	g_autofree char *origin =
		group->lacks_files ? module_name(function) : g_path_get_basename(function->file);
	pair->label = group->is_ambiguous ? g_strdup_printf("%s [%s]", group->name, origin)
					  : g_strdup(group->name);
	g_ptr_array_add(pairs, pair);
}

struct candidate {
	struct qp_diff_side *old, *new;
	unsigned likeness;
};

static int compare_candidates(gconstpointer left, gconstpointer right)
{
	unsigned a = ((const struct candidate *)left)->likeness;
	unsigned b = ((const struct candidate *)right)->likeness;
	return qp_larger_first(a, b);
}

/* A name that each profile has once is one function, also if it moved to another file. */
static void pair_up(GPtrArray *pairs, struct namesakes *group)
{
	const GArray *olds = group->sides[OLD];
	const GArray *news = group->sides[NEW];
	group->is_ambiguous = olds->len > 1 || news->len > 1;
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	for (guint i = 0; i < olds->len; i++) {
		for (guint j = 0; j < news->len; j++) {
			struct candidate next = { side_at(olds, i), side_at(news, j), 0 };
			next.likeness =
				likeness(group, next.old->row->function, next.new->row->function);
			if (next.likeness || !group->is_ambiguous)
				g_array_append_val(candidates, next);
		}
	}
	g_array_sort(candidates, compare_candidates);
	for (guint i = 0; i < candidates->len; i++) {
		const struct candidate *next = &g_array_index(candidates, struct candidate, i);
		if (next->old->row && next->new->row)
			add_pair(pairs, group, next->old, next->new);
	}
	for (guint i = 0; i < olds->len; i++)
		if (side_at(olds, i)->row)
			add_pair(pairs, group, side_at(olds, i), NULL);
	for (guint i = 0; i < news->len; i++)
		if (side_at(news, i)->row)
			add_pair(pairs, group, NULL, side_at(news, i));
}

static void destroy_pair(gpointer data)
{
	struct qp_diff_pair *pair = data;
	g_free(pair->name);
	g_free(pair->label);
	g_free(pair);
}

GPtrArray *qp_diff_match(const struct qp_profile *old, const struct qp_profile *new)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(destroy_namesakes);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (int side = OLD; side <= NEW; side++)
		QP_FOR_EACH(const struct qp_row, row, (side == OLD ? old : new)->rows)
			namesakes_of(by_key, groups, row->function)->lacks_files |=
				!row->function->file;
	for (int side = OLD; side <= NEW; side++) {
		QP_FOR_EACH(const struct qp_row, row, (side == OLD ? old : new)->rows) {
			struct namesakes *group = namesakes_of(by_key, groups, row->function);
			add_copy(side_for(group->sides[side], row, !group->lacks_files),
				 row->figures);
		}
	}
	GPtrArray *pairs = g_ptr_array_new_with_free_func(destroy_pair);
	QP_FOR_EACH(struct namesakes, group, groups)
		pair_up(pairs, group);
	return pairs;
}
