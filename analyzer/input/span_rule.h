/* One --span: NAME=BEGIN_EVENT,END_EVENT[,FIELD]. */
#pragma once
#include <stdbool.h>

#define QP_SPAN_FORM "NAME=BEGIN_EVENT,END_EVENT[,FIELD]"

/* Its texts are interned by GLib, as the names of events are. */
struct qp_span_rule {
	const char *name, *begin, *end;
	const char *field; /* or NULL */
};

/* False if the text does not have that form. */
bool qp_span_rule_parse(const char *text, struct qp_span_rule *rule);
/* Whether they have one name and share their begin or their end, and so describe one call. */
bool qp_span_rules_overlap(const struct qp_span_rule *a, const struct qp_span_rule *b);
