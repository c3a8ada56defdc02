#include "analyzer/store/profile.h"

#include "analyzer/symbols/spelling.h"
#include "common/loops.h"
#include "common/numbers.h"

guint qp_function_hash(gconstpointer key)
{
	const struct qp_function *function = key;
	if (function->kind == QP_FUNCTION_LABEL)
		return g_str_hash(function->name);
	return (guint)function->offset * 31 + (guint)(function->module ? function->module->key : 0);
}

gboolean qp_function_equal(gconstpointer left, gconstpointer right)
{
	const struct qp_function *a = left;
	const struct qp_function *b = right;
	if (a->kind == QP_FUNCTION_LABEL || b->kind == QP_FUNCTION_LABEL)
		return a->kind == b->kind && g_str_equal(a->name, b->name);
	return a->offset == b->offset && !a->inherited_from == !b->inherited_from &&
	       (a->module ? a->module->key : 0) == (b->module ? b->module->key : 0);
}

static void destroy_row(gpointer data)
{
	struct qp_row *row = data;
	qp_figures_clear(&row->merged);
	g_free(row->full_label);
	g_free(row->short_name);
	g_free(row);
}

/* A stall is measured. The rest is an estimate, which must fit the time that can have run. */
static double estimate_hooks_ns(const struct qp_function *function,
				const struct qp_hook_costs *costs)
{
	const struct qp_figures *figures = &function->figures;
	uint64_t hooked_calls = function->is_pair ? 0 : figures->durations.count;
	double halves = (double)(hooked_calls + figures->callees + 2 * figures->dropped_calls);
	double usual_ps = (double)costs->call_ps / 2 * halves +
			  (double)costs->excluded_ps * (double)figures->excluded_calls;
	double room_ns = (double)(figures->self.ns[QP_RUNNING] + figures->self.ns[QP_UNKNOWN]);
	return MIN(MIN(usual_ps / 1000, room_ns) + (double)figures->stalled_ns,
		   (double)qp_times_wall(&figures->self));
}

static void add_function(struct qp_profile *profile, struct qp_function *function,
			 const struct qp_hook_costs *costs)
{
	const struct qp_figures *figures = &function->figures;
	qp_symbolizer_name(profile->symbolizer, function);
	qp_symbolizer_list(profile->symbolizer, function);
	struct qp_row *row = g_hash_table_lookup(profile->by_identity, function);
	if (!row) {
		row = g_new(struct qp_row, 1);
		*row = (struct qp_row){ function, figures, .index = profile->rows->len };
		g_ptr_array_add(profile->rows, row);
		g_hash_table_insert(profile->by_identity, function, row);
	} else {
		if (row->figures != &row->merged)
			qp_figures_merge(&row->merged, row->figures);
		qp_figures_merge(&row->merged, figures);
		row->figures = &row->merged;
		if (row->function->unnamed_reason && !function->unnamed_reason)
			row->function = function;
	}
	row->hooks_ns += estimate_hooks_ns(function, costs);
}

static char **label_in(struct qp_row *row, bool is_short)
{
	return is_short ? &row->short_name : &row->full_label;
}

static GHashTable *find_repeated(const GPtrArray *rows, bool is_short)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTable *repeated = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	QP_FOR_EACH(struct qp_row, row, rows)
		if (!g_hash_table_add(seen, *label_in(row, is_short)))
			g_hash_table_add(repeated, g_strdup(*label_in(row, is_short)));
	return repeated;
}

/* The mark takes the place of any origin that such a label has already. */
static void mark_namesakes(const GPtrArray *rows, bool is_short,
			   char *(*mark_of)(const struct qp_function *))
{
	g_autoptr(GHashTable) repeated = find_repeated(rows, is_short);
	QP_FOR_EACH(struct qp_row, row, rows) {
		char **label = label_in(row, is_short);
		if (!g_hash_table_contains(repeated, *label) &&
		    !(row->function->unnamed_reason && row->figures->samples &&
		      mark_of == qp_origin_mark))
			continue;
		g_autofree char *old = *label, *mark = mark_of(row->function);
		g_autofree char *origin = qp_origin_mark(row->function);
		if (g_str_has_suffix(old, origin))
			old[strlen(old) - strlen(origin)] = '\0';
		*label = g_strconcat(old, mark, NULL);
	}
}

static void label_rows(const GPtrArray *rows, struct qp_symbolizer *symbolizer)
{
	QP_FOR_EACH(struct qp_row, row, rows) {
		row->full_label = g_strdup(row->function->name);
		row->short_name = g_strdup(qp_symbolizer_short_name(symbolizer, row->function));
	}
	for (int is_short = 0; is_short < 2; is_short++) {
		mark_namesakes(rows, is_short, qp_origin_mark);
		/* A class's two destructors have one name and one line. */
		mark_namesakes(rows, is_short, qp_offset_mark);
	}
	bool is_short = !qp_symbolizer_uses_full_names(symbolizer);
	QP_FOR_EACH(struct qp_row, row, rows)
		row->label = *label_in(row, is_short);
}

static void add_dropped(struct qp_profile *profile, struct qp_function *function)
{
	QP_FOR_EACH(const struct qp_row, row, profile->dropped)
		if (qp_function_equal(row->function, function))
			return;
	qp_symbolizer_name(profile->symbolizer, function);
	qp_symbolizer_list(profile->symbolizer, function);
	struct qp_row *row = g_new(struct qp_row, 1);
	*row = (struct qp_row){ function, .figures = &row->merged };
	g_ptr_array_add(profile->dropped, row);
}

static int compare_calls_seen(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(qp_function_calls_seen((*(struct qp_row *const *)left)->function),
			       qp_function_calls_seen((*(struct qp_row *const *)right)->function));
}

/* A stream tells of a drop late, and a call that was open then has been counted. */
static bool has_row(const struct qp_function *function)
{
	if (function->is_dropped && !qp_figures_are_estimated(&function->figures))
		return false;
	return !qp_figures_are_empty(&function->figures) || function->in_backtrace;
}

static void add_model(struct qp_profile *profile, struct qp_model *model)
{
	const struct qp_facts *facts = qp_model_facts(model);
	profile->scheduler = MIN(profile->scheduler, facts->scheduler);
	profile->lost_events += facts->lost_events;
	profile->lost_scheduler_events += facts->lost_scheduler_events;
	profile->has_chosen_end |= facts->has_chosen_end;
	if (facts->first_ns && (!profile->first_ns || facts->first_ns < profile->first_ns)) {
		profile->first_ns = facts->first_ns;
		profile->begin_ns = facts->begin_ns;
	}
	profile->end_ns = MAX(profile->end_ns, facts->end_ns);
	QP_FOR_EACH(struct qp_function, function, qp_functions_all(qp_model_functions(model)))
		if (has_row(function))
			add_function(profile, function, &facts->costs);
	QP_FOR_EACH(struct qp_function, function, qp_functions_dropped(qp_model_functions(model)))
		add_dropped(profile, function);
}

struct qp_profile *qp_profile_create(const GPtrArray *models, struct qp_symbolizer *symbolizer)
{
	struct qp_profile *profile = g_new(struct qp_profile, 1);
	*profile = (struct qp_profile){
		.models = models,
		.symbolizer = symbolizer,
		.rows = g_ptr_array_new_with_free_func(destroy_row),
		.dropped = g_ptr_array_new_with_free_func(destroy_row),
		.scheduler = models->len ? QP_SCHEDULER_LTTNG : QP_SCHEDULER_NONE,
		.by_identity = g_hash_table_new(qp_function_hash, qp_function_equal),
	};
	QP_FOR_EACH(struct qp_model, model, models)
		add_model(profile, model);
	label_rows(profile->rows, symbolizer);
	label_rows(profile->dropped, symbolizer);
	g_ptr_array_sort(profile->dropped, compare_calls_seen);
	return profile;
}

void qp_profile_destroy(struct qp_profile *profile)
{
	if (!profile)
		return;
	g_hash_table_destroy(profile->by_identity);
	g_ptr_array_unref(profile->rows);
	g_ptr_array_unref(profile->dropped);
	g_free(profile);
}

const struct qp_row *qp_profile_row_of(const struct qp_profile *profile,
				       const struct qp_function *function)
{
	return g_hash_table_lookup(profile->by_identity, function);
}

GPtrArray *qp_model_listed_threads(const struct qp_model *model)
{
	GPtrArray *threads = g_ptr_array_new();
	QP_FOR_EACH(struct qp_thread, thread, qp_model_threads(model))
		if (qp_thread_is_listed(thread))
			g_ptr_array_add(threads, thread);
	return threads;
}
