/* Finds the function that a user names. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/store/profile.h"
#include "analyzer/symbols/spelling.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

#define MAX_SUGGESTIONS 8

static bool is_file(const char *path, const char *end)
{
	size_t before = path ? strlen(path) - strlen(end) : 0;
	return path && g_str_has_suffix(path, end) && (!before || path[before - 1] == '/');
}

static bool matches_exactly(const struct qp_row *row, const char *wanted)
{
	return g_str_equal(row->short_name, wanted) || g_str_equal(row->full_label, wanted) ||
	       g_str_equal(row->function->name, wanted);
}

static bool matches_address(const struct qp_row *row, const char *wanted)
{
	guint64 address = 0;
	return g_str_has_prefix(wanted, "0x") &&
	       g_ascii_string_to_unsigned(wanted + 2, 16, 1, G_MAXUINT64, &address, NULL) &&
	       address == row->function->address;
}

static bool matches_name(const struct qp_row *row, const char *wanted)
{
	return qp_function_matches(row->function, wanted);
}

static bool matches_callback(const struct qp_row *row, const char *wanted)
{
	return qp_callback_matches(row->function, wanted);
}

static bool matches_cut_label(const struct qp_row *row, const char *wanted)
{
	return qp_is_cut_from(wanted, row->short_name);
}

static bool matches_with_file(const struct qp_row *row, const char *wanted)
{
	const struct qp_function *function = row->function;
	const char *colon = strchr(wanted, ':');
	if (!colon || colon[1] == ':' || !matches_name(row, colon + 1))
		return false;
	g_autofree char *file = g_strndup(wanted, (gsize)(colon - wanted));
	const char *binary = function->module ? function->module->path : NULL;
	return is_file(function->file, file) || is_file(binary, file);
}

/* The fewest edits that make `wanted` a part of `name`. */
static unsigned edits_to_fit(const char *wanted, const char *name)
{
	size_t length = strlen(wanted);
	g_autofree unsigned *costs = g_new(unsigned, length + 1);
	for (size_t i = 0; i <= length; i++)
		costs[i] = (unsigned)i;
	unsigned least = (unsigned)length;
	for (; *name; name++) {
		unsigned diagonal = 0;
		for (size_t i = 1; i <= length; i++) {
			unsigned replaced = diagonal + (g_ascii_tolower(wanted[i - 1]) !=
							g_ascii_tolower(*name));
			diagonal = costs[i];
			costs[i] = MIN(replaced, MIN(costs[i], costs[i - 1]) + 1);
		}
		least = MIN(least, costs[length]);
	}
	return least;
}

struct candidate {
	const struct qp_row *row;
	unsigned edits;
};

static int compare_candidates(gconstpointer left, gconstpointer right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;
	if (a->edits != b->edits)
		return a->edits < b->edits ? -1 : 1;
	uint64_t a_ns = qp_times_wall(&a->row->figures->total);
	uint64_t b_ns = qp_times_wall(&b->row->figures->total);
	return qp_larger_first(a_ns, b_ns);
}

static char *list_candidates(GArray *candidates, bool with_addresses)
{
	GString *list = g_string_new(NULL);
	g_array_sort(candidates, compare_candidates);
	for (guint i = 0; i < MIN(candidates->len, MAX_SUGGESTIONS); i++) {
		const struct qp_row *row = g_array_index(candidates, struct candidate, i).row;
		g_string_append_printf(list, "\n%s", row->label);
		if (with_addresses && row->function->address)
			g_string_append_printf(list, " at 0x%" PRIx64, row->function->address);
	}
	if (candidates->len > MAX_SUGGESTIONS)
		g_string_append_printf(list, "\nand %u more", candidates->len - MAX_SUGGESTIONS);
	return g_string_free(list, FALSE);
}

static void fail_unknown(const struct qp_profile *profile, const char *name, GError **error)
{
	g_autoptr(GArray) close = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	QP_FOR_EACH(const struct qp_row, row, profile->rows) {
		struct candidate candidate = { row, edits_to_fit(name, row->short_name) };
		if (candidate.edits <= (strlen(name) + 1) / 3)
			g_array_append_val(close, candidate);
	}
	g_autofree char *list = list_candidates(close, false);
	qp_fail(error, "no function named '%s' ran in this trace; %s%s", name,
		close->len ? "close matches:" : "'qprof report' lists those that did", list);
}

static bool (*const rules[])(const struct qp_row *, const char *) = {
	matches_exactly,   matches_address,  matches_name,
	matches_with_file, matches_callback, matches_cut_label,
};

/* A mangled symbol is demangled, and a table's mark of an estimate goes. The caller frees it. */
static char *as_shown(const char *typed)
{
	typed += g_str_has_prefix(typed, "~ ") ? 2 : 0;
	return g_str_has_prefix(typed, "_Z") || g_str_has_prefix(typed, "_R") ? qp_shown_name(typed)
									      : g_strdup(typed);
}

/* A block or a span may be named like a symbol, so what was typed counts as it is too. */
static bool fits_rule(size_t rule, const struct qp_row *row, const char *typed, const char *shown)
{
	return rules[rule](row, shown) || (!g_str_equal(typed, shown) && rules[rule](row, typed));
}

/* Of struct candidate: the rows that fit the strictest rule that any does. */
static GArray *find_matches(const GPtrArray *rows, const char *typed)
{
	g_autofree char *name = as_shown(typed);
	GArray *matches = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	for (size_t rule = 0; *name && !matches->len && rule < G_N_ELEMENTS(rules); rule++) {
		QP_FOR_EACH(const struct qp_row, row, rows) {
			struct candidate match = { row, 0 };
			/* Inherited calls are meant only by their marked name. */
			bool may_match =
				!row->function->inherited_from || strstr(name, QP_INHERITED_MARK);
			if (may_match && fits_rule(rule, row, typed, name))
				g_array_append_val(matches, match);
		}
	}
	return matches;
}

static bool has_text(const struct qp_row *row, const char *folded_part)
{
	g_autofree char *both = g_strjoin("\n", row->short_name, row->full_label, NULL);
	g_autofree char *folded = g_utf8_casefold(both, -1);
	return strstr(folded, folded_part);
}

GPtrArray *qp_profile_search(const struct qp_profile *profile, const char *typed)
{
	g_autofree char *valid = g_utf8_make_valid(typed, -1);
	g_autofree char *name = as_shown(valid);
	g_autofree char *folded = g_utf8_casefold(name, -1);
	GPtrArray *found = g_ptr_array_new();
	QP_FOR_EACH(struct qp_row, row, profile->rows) {
		bool fits = has_text(row, folded);
		for (size_t rule = 0; !fits && rule < G_N_ELEMENTS(rules); rule++)
			fits = fits_rule(rule, row, valid, name);
		if (fits)
			g_ptr_array_add(found, row);
	}
	return found;
}

static void fail_dropped(const struct qp_row *row, const char *name, GError **error)
{
	g_autofree char *quoted = g_shell_quote(name);
	qp_fail(error,
		"%s was dropped to keep the overhead budget (a call took about %s), so its time is "
		"its callers' own. To have its calls, record with --keep %s or with --overhead off",
		row->label, qp_duration_format(row->function->dropped.mean_ns).text, quoted);
}

const struct qp_row *qp_profile_find(const struct qp_profile *profile, const char *name,
				     GError **error)
{
	g_autoptr(GArray) matches = find_matches(profile->rows, name);
	g_autoptr(GArray) dropped = find_matches(profile->dropped, name);
	/* Samples give a dropped function a row, but no calls. */
	bool has_calls = matches->len > 1 ||
			 (matches->len &&
			  !g_array_index(matches, struct candidate, 0).row->function->is_dropped);
	if (dropped->len && !has_calls) {
		fail_dropped(g_array_index(dropped, struct candidate, 0).row, name, error);
		return NULL;
	}
	if (matches->len == 1)
		return g_array_index(matches, struct candidate, 0).row;
	if (matches->len) {
		g_autofree char *list = list_candidates(matches, true);
		qp_fail(error,
			"'%s' names %u functions; give one of these names, or its address:%s", name,
			matches->len, list);
	} else {
		fail_unknown(profile, name, error);
	}
	return NULL;
}
