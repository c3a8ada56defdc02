#include "analyzer/input/span_rule.h"

#include <glib.h>

bool qp_span_rule_parse(const char *text, struct qp_span_rule *rule)
{
	g_auto(GStrv) sides = g_strsplit(text, "=", 2);
	if (g_strv_length(sides) != 2 || !*g_strstrip(sides[0]))
		return false;
	g_auto(GStrv) parts = g_strsplit(sides[1], ",", -1);
	guint count = g_strv_length(parts);
	if (count < 2 || count > 3)
		return false;
	for (guint i = 0; i < count; i++)
		if (!*g_strstrip(parts[i]))
			return false;
	*rule = (struct qp_span_rule){ g_intern_string(sides[0]), g_intern_string(parts[0]),
				       g_intern_string(parts[1]), g_intern_string(parts[2]) };
	return true;
}

bool qp_span_rules_overlap(const struct qp_span_rule *a, const struct qp_span_rule *b)
{
	return a->name == b->name && (a->begin == b->begin || a->end == b->end);
}
