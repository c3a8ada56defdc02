#include "analyzer/output/overhead_warnings.h"

#include "common/containers.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

#define MAX_NAMED 5
#define WARNED_SHARE 0.2
/* The hooks are most of any empty function. These keep a warning for figures that can matter. */
#define LEAST_IN_SELF_NS QP_MS
#define LEAST_IN_MAX_NS (100 * QP_US)

#define TINY_LEAST_CALLS 10000
/* A function is tiny if the hooks take more than this part of its median call. */
#define TINY_HOOK_SHARE 0.1

/* qprof's part in one figure of one function. */
struct part {
	const struct qp_row *row;
	uint64_t ns, of_ns;
};

static int compare_parts(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(((const struct part *)left)->ns, ((const struct part *)right)->ns);
}

static void add_if_large(GArray *parts, struct part part, uint64_t least_ns)
{
	if (part.ns >= least_ns && (double)part.ns > WARNED_SHARE * (double)part.of_ns)
		g_array_append_val(parts, part);
}

static GString *describe_parts(GArray *parts, const char *figure)
{
	GString *text = g_string_new(NULL);
	g_string_printf(text, "qprof's own time is over a fifth of %s in", figure);
	g_array_sort(parts, compare_parts);
	for (guint i = 0; i < MIN(parts->len, MAX_NAMED); i++) {
		const struct part *part = &g_array_index(parts, struct part, i);
		g_string_append_printf(text, "%s %s (%s of %s)", i ? "," : "", part->row->label,
				       qp_duration_format(part->ns).text,
				       qp_duration_format(part->of_ns).text);
	}
	if (parts->len > MAX_NAMED)
		g_string_append_printf(text, " and %u more", parts->len - MAX_NAMED);
	return g_string_append_c(text, '.');
}

static bool has_sites(const struct qp_profile *profile)
{
	QP_FOR_EACH(struct qp_model, model, profile->models)
		if (qp_model_facts(model)->has_sites)
			return true;
	return false;
}

/* The remedy for the largest source of the time. */
static const char *find_remedy(const struct qp_profile *profile, const GArray *parts)
{
	uint64_t excluded_ps = 0;
	QP_FOR_EACH(struct qp_model, model, profile->models)
		excluded_ps = MAX(excluded_ps, qp_model_facts(model)->costs.excluded_ps);
	double all_ns = 0, stalled_ns = 0, excluded_ns = 0;
	QP_FOR_EACH_VALUE(const struct part, part, parts) {
		all_ns += (double)part->ns;
		stalled_ns += (double)part->row->figures->stalled_ns;
		excluded_ns +=
			(double)excluded_ps / 1000 * (double)part->row->figures->excluded_calls;
	}
	if (stalled_ns > all_ns / 2)
		return "The hooks stalled, as they do to set a tag, to get memory or to wait for "
		       "the recorder: record fewer functions, or with a larger --buffer-size.";
	if (has_sites(profile))
		return "Callers' totals include it. Record with a lower --overhead, and keep fewer "
		       "tiny functions (--keep, --include).";
	if (excluded_ns > all_ns / 2)
		return "Calls that are not recorded still run their hooks: build with 'qprof cc', "
		       "where they cost nothing, or build those functions without "
		       "(-finstrument-functions-exclude-file-list).";
	return "Callers' totals include it. Build with 'qprof cc' instead of "
	       "-finstrument-functions, or record fewer functions (--exclude).";
}

void qp_overhead_add_warnings(const struct qp_profile *profile, GPtrArray *warnings)
{
	g_autoptr(GArray) in_self = g_array_new(FALSE, FALSE, sizeof(struct part));
	g_autoptr(GArray) in_max = g_array_new(FALSE, FALSE, sizeof(struct part));
	QP_FOR_EACH(const struct qp_row, row, profile->rows) {
		const struct qp_figures *figures = row->figures;
		const struct qp_longest_call *longest = &figures->longest;
		add_if_large(in_self,
			     (struct part){ row, (uint64_t)row->hooks_ns,
					    qp_times_wall(&figures->self) },
			     LEAST_IN_SELF_NS);
		if (longest->wall_ns == figures->durations.max_ns)
			add_if_large(in_max,
				     (struct part){ row, longest->stalled_ns, longest->wall_ns },
				     LEAST_IN_MAX_NS);
	}
	if (in_self->len) {
		GString *text = describe_parts(in_self, "Self");
		g_string_append_printf(text, " %s", find_remedy(profile, in_self));
		g_ptr_array_add(warnings, g_string_free(text, FALSE));
	}
	if (in_max->len) {
		GString *text = describe_parts(in_max, "Max");
		g_string_append(
			text, " The hooks stalled in that call; 'qprof why' shows the rest of it.");
		g_ptr_array_add(warnings, g_string_free(text, FALSE));
	}
}

static int compare_calls(gconstpointer left, gconstpointer right)
{
	uint64_t a = (*(const struct qp_row *const *)left)->figures->durations.count;
	uint64_t b = (*(const struct qp_row *const *)right)->figures->durations.count;
	return qp_larger_first(a, b);
}

void qp_overhead_add_footnote(const struct qp_profile *profile, GPtrArray *footnotes)
{
	double cost_ns = 0;
	QP_FOR_EACH(struct qp_model, model, profile->models)
		cost_ns = MAX(cost_ns, (double)qp_model_facts(model)->costs.call_ps / 1000);
	g_autoptr(GPtrArray) tiny = g_ptr_array_new();
	QP_FOR_EACH(struct qp_row, row, profile->rows)
		if (row->figures->durations.count >= TINY_LEAST_CALLS &&
		    cost_ns > TINY_HOOK_SHARE *
				      (double)qp_durations_percentile(&row->figures->durations, 50))
			g_ptr_array_add(tiny, row);
	if (!tiny->len)
		return;
	g_ptr_array_sort(tiny, compare_calls);
	GString *text = g_string_new(NULL);
	g_string_printf(
		text,
		"Hooks is the part of Self that recording took, at an estimated %.0f ns a "
		"call. Tiny hot functions, worth leaving out with 'qprof record --exclude':",
		cost_ns);
	for (guint i = 0; i < MIN(tiny->len, MAX_NAMED); i++)
		g_string_append_printf(text, "%s %s", i ? "," : "",
				       ((const struct qp_row *)tiny->pdata[i])->label);
	if (!has_sites(profile))
		g_string_append(text, ". A build with 'qprof cc' drops them by itself.");
	g_ptr_array_add(footnotes, g_string_free(text, FALSE));
}
