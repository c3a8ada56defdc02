#include "analyzer/input/stack_filter.h"

#include "analyzer/symbols/spelling.h"
#include "tracepoints/symbols/name_match.h"

void qp_stack_filter_deinit(struct qp_stack_filter *filter)
{
	for (int list = 0; list < QP_FILTER_LISTS; list++)
		if (filter->lists[list])
			g_string_free(filter->lists[list], TRUE);
	g_clear_pointer(&filter->verdicts, g_hash_table_unref);
}

bool qp_stack_filter_add(struct qp_stack_filter *filter, const struct qp_entry *entry)
{
	filter->max_depth = entry->values[0];
	if (entry->values[1] >= QP_FILTER_LISTS)
		return false;
	GString **list = &filter->lists[entry->values[1]];
	if (entry->text)
		*list = g_string_append(*list ? *list : g_string_new(NULL), entry->text);
	return true;
}

static bool any_matches(const GString *patterns, const struct qp_function *function)
{
	for (struct qp_text list = qp_text_of(patterns->str); list.length;) {
		struct qp_text pattern = qp_take_pattern(&list);
		g_autofree char *typed = g_strndup(pattern.at, pattern.length);
		g_autofree char *shown = qp_shown_name(typed);
		if (qp_function_matches(function, shown))
			return true;
	}
	return false;
}

bool qp_stack_filter_hides(struct qp_stack_filter *filter, struct qp_symbolizer *symbolizer,
			   struct qp_function *function)
{
	const GString *included = filter->lists[QP_FILTER_INCLUDE];
	const GString *excluded = filter->lists[QP_FILTER_EXCLUDE];
	if (!included && !excluded)
		return false;
	if (!filter->verdicts)
		filter->verdicts = g_hash_table_new(NULL, NULL);
	gpointer known;
	if (g_hash_table_lookup_extended(filter->verdicts, function, NULL, &known))
		return known;
	qp_symbolizer_name(symbolizer, function);
	bool is_hidden = (included && !any_matches(included, function)) ||
			 (excluded && any_matches(excluded, function));
	g_hash_table_insert(filter->verdicts, function, GINT_TO_POINTER(is_hidden));
	return is_hidden;
}
