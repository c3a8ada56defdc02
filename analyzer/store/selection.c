#include "analyzer/store/selection.h"

#include "common/duration.h"

/* No trace is this many seconds long, and no clock set to any date reads fewer nanoseconds. */
#define LEAST_ABSOLUTE_NS QP_SECOND

bool qp_selection_add_ids(const GArray **ids, const char *option, const char *list, GError **error)
{
	if (!list)
		return true;
	if (!*ids)
		*ids = g_array_new(FALSE, FALSE, sizeof(int32_t));
	g_auto(GStrv) words = g_strsplit(*list ? list : " ", ",", -1);
	for (char **word = words; *word; word++) {
		gint64 number = 0;
		if (!g_ascii_string_to_signed(g_strstrip(*word), 10, 1, INT32_MAX, &number, NULL))
			return qp_fail_usage(error,
					     "%s takes ids such as 1234 or 1234,1240, not '%s'",
					     option, list);
		int32_t id = (int32_t)number;
		g_array_append_val((GArray *)*ids, id);
	}
	return true;
}

static bool parse_bound(const char *text, struct qp_bound *bound, GError **error)
{
	guint64 ns = 0;
	if (!text)
		return true;
	if (g_ascii_string_to_unsigned(text, 10, LEAST_ABSOLUTE_NS, INT64_MAX, &ns, NULL)) {
		*bound = (struct qp_bound){ QP_BOUND_ABSOLUTE, ns };
		return true;
	}
	bound->kind = QP_BOUND_RELATIVE;
	return qp_duration_parse(text, &bound->ns, error);
}

bool qp_selection_set_range(struct qp_selection *selection, const char *begin, const char *end,
			    GError **error)
{
	if (!parse_bound(begin, &selection->begin, error) ||
	    !parse_bound(end, &selection->end, error))
		return false;
	if (begin && selection->begin.kind == selection->end.kind &&
	    selection->begin.ns >= selection->end.ns)
		return qp_fail_usage(error, "the range is empty: its end, %s, must lie after %s",
				     end, begin);
	return true;
}

void qp_selection_clear(struct qp_selection *selection)
{
	if (selection->pids)
		g_array_unref((GArray *)selection->pids);
	if (selection->tids)
		g_array_unref((GArray *)selection->tids);
	g_strfreev(selection->spans);
	*selection = (struct qp_selection){ 0 };
}
