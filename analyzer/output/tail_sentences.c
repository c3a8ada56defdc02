#include "analyzer/output/tail_sentences.h"

#include <inttypes.h>

#include "analyzer/output/calls.h"
#include "analyzer/output/sentences.h"
#include "analyzer/output/tags.h"
#include "common/containers.h"
#include "common/duration.h"

#define MAX_TAGS_NAMED 3
/* A second kind of cause is named from one such part of the extra time on. */
#define NOTABLE_PART 5

static uint64_t length_at(const struct qp_call_set *set, guint index)
{
	return qp_interval_length(
		g_array_index(set->slow, struct qp_chosen_call, index).call.during);
}

static char *describe_calls(const struct qp_tail *tail)
{
	const struct qp_call_set *set = &tail->set;
	guint count = set->slow->len;
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s: the slowest %u of %" PRIu64 " calls%s took %s",
			tail->why.row->label, count, set->selected,
			set->filter.tags ? " with those tags" : "",
			qp_duration_format(length_at(set, count - 1)).text);
	if (count > 1)
		g_string_append_printf(
			text, " to %s, and %s on average",
			qp_duration_format(length_at(set, 0)).text,
			qp_duration_format(qp_times_wall(&tail->total) / count).text);
	g_string_append_c(text, '.');
	if (set->median.call.thread)
		g_string_append_printf(
			text, " The median call took %s.",
			qp_duration_format(qp_interval_length(set->median.call.during)).text);
	return g_string_free(text, FALSE);
}

static const struct qp_tail_cause *first_of_kind(const struct qp_tail *tail,
						 enum qp_cause_kind kind)
{
	QP_FOR_EACH(const struct qp_tail_cause, cause, tail->causes)
		if (cause->cause.kind == kind)
			return cause;
	return NULL;
}

static char *describe_kind(const struct qp_tail *tail, enum qp_cause_kind kind)
{
	const struct qp_tail_cause *first = first_of_kind(tail, kind);
	if (!first)
		return g_strdup("");
	g_autofree char *culprit = qp_cause_text(tail->why.profile->symbolizer, &first->cause);
	GString *text = g_string_new(culprit);
	g_string_append_printf(text, ", in %" PRIu64 " of the %u calls", first->calls,
			       tail->set.slow->len);
	int64_t whole_ns = tail->extra_ns_by_kind[kind];
	if (first->extra_ns > 0 && first->extra_ns < whole_ns - whole_ns / NOTABLE_PART)
		g_string_append_printf(text, ", for %s; and others of that kind",
				       qp_duration_format((uint64_t)first->extra_ns).text);
	return g_string_free(text, FALSE);
}

char *qp_tail_headline(const struct qp_tail *tail)
{
	return describe_kind(tail, tail->largest_kind);
}

/* A cause may have more than all of it, where another is shorter in the slow calls. */
static double percent_of_extra(const struct qp_tail *tail, int64_t ns)
{
	return 100 * (double)MIN(ns, tail->extra_ns) / (double)tail->extra_ns;
}

static char *rank_kind(const struct qp_tail *tail, const char *rank, enum qp_cause_kind kind)
{
	int64_t ns = tail->extra_ns_by_kind[kind];
	g_autofree char *what = describe_kind(tail, kind);
	return g_strdup_printf("%s, %s a call (%.0f%%%s): %s.", rank,
			       qp_duration_format((uint64_t)ns).text, percent_of_extra(tail, ns),
			       tail->set.typical->len ? " of the extra time" : "", what);
}

static void add_kinds(GPtrArray *sentences, const struct qp_tail *tail)
{
	const int64_t *by_kind = tail->extra_ns_by_kind;
	enum qp_cause_kind next = QP_CAUSE_WAIT; /* which never has time of its own */
	for (enum qp_cause_kind kind = 0; kind < QP_CAUSE_KIND_COUNT; kind++)
		if (kind != tail->largest_kind && by_kind[kind] > by_kind[next])
			next = kind;
	if (tail->extra_ns <= 0 || by_kind[tail->largest_kind] <= 0)
		return;
	g_ptr_array_add(sentences,
			rank_kind(tail,
				  tail->set.typical->len ? "Largest difference" : "Largest cause",
				  tail->largest_kind));
	if (by_kind[next] > tail->extra_ns / NOTABLE_PART)
		g_ptr_array_add(sentences, rank_kind(tail, "Next", next));
}

static char *describe_place(const struct qp_tail *tail)
{
	return g_strdup_printf("%.0f%% of the %stime is in %s and what it calls.",
			       percent_of_extra(tail, tail->place_extra_ns),
			       tail->set.typical->len ? "extra " : "",
			       qp_symbolizer_label(tail->why.profile->symbolizer, tail->place));
}

static char *describe_tag(const struct qp_call_set *set, const struct qp_common_tag *common)
{
	g_autofree char *tag = qp_tag_text(&common->tag);
	return g_strdup_printf(
		"The tag %s is on %.3g%% of the slow calls, and on %.3g%% of the others.", tag,
		100 * (double)common->slow_calls / set->slow->len,
		100 * (double)common->other_calls / (double)(set->selected - set->slow->len));
}

GPtrArray *qp_tail_summary(const struct qp_tail *tail)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(sentences, describe_calls(tail));
	add_kinds(sentences, tail);
	if (tail->place)
		g_ptr_array_add(sentences, describe_place(tail));
	const GArray *tags = tail->set.common_tags;
	for (guint i = 0; i < MIN(tags->len, MAX_TAGS_NAMED); i++)
		g_ptr_array_add(
			sentences,
			describe_tag(&tail->set, &g_array_index(tags, struct qp_common_tag, i)));
	if (tail->why.explanation->inversion)
		g_ptr_array_add(sentences, qp_inversion_text(tail->why.explanation));
	return sentences;
}

GPtrArray *qp_tail_notes(const struct qp_tail *tail)
{
	GPtrArray *notes = qp_why_notes(&tail->why);
	if (!tail->set.typical->len)
		g_ptr_array_add(notes, g_strdup("No typical call is left to compare with, so the "
						"causes are in order of their time."));
	qp_note_calls_passed_over(notes, &tail->set);
	return notes;
}
