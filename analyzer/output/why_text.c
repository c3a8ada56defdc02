/* An explanation as text and CSV, with the JSON's causes in the JSON's order. */
#include <inttypes.h>

#include "analyzer/output/sentences.h"
#include "analyzer/output/short_stacks.h"
#include "common/duration.h"

/* Unless the limit is 0, what took less of the call than this is left out, but for a first few. */
#define LEAST_PERMILLE 10
#define LEAST_CAUSES 3
/* If more than one such part would be left out, stacks are joined until each has one. */
#define COARSE_PARTS 10
#define MAX_INDENTS 8
#define FIGURES_WIDTH 15
#define HANG 2

struct page {
	const struct qp_why *why;
	size_t limit;
	FILE *out;
	struct qp_short_stacks *stacks; /* of the chain */
};

static bool is_listed(const struct page *page, guint place, uint64_t ns, guint least_count)
{
	return !page->limit ||
	       (place < page->limit &&
		(place < least_count ||
		 qp_permille(ns, page->why->explanation->wall_ns) >= LEAST_PERMILLE));
}

static void add_call(struct qp_table *table, const struct qp_stored_call *call, const char *name)
{
	qp_table_add_row(table, call);
	qp_table_add_number(table, (int64_t)qp_times_wall(&call->times));
	qp_table_add_states(table, &call->times);
	qp_table_add_number(table, (int64_t)call->migrations);
	qp_table_add_text(table, name);
}

static void add_difference(struct qp_table *table, const struct qp_stored_call *call,
			   const struct qp_stored_call *median)
{
	qp_table_add_row(table, NULL);
	qp_table_add_number(table,
			    (int64_t)(qp_times_wall(&call->times) - qp_times_wall(&median->times)));
	for (int state = 0; state < QP_STATE_COUNT; state++)
		qp_table_add_number(table,
				    (int64_t)(call->times.ns[state] - median->times.ns[state]));
	qp_table_add_number(table, (int64_t)(call->migrations - median->migrations));
	qp_table_add_text(table, "difference");
}

static void print_comparison(const struct page *page)
{
	static const struct qp_column columns[] = {
		{ NULL, "Wall", QP_COLUMN_DURATION, QP_ALWAYS },
		QP_STATE_COLUMNS,
		{ NULL, "Migr", QP_COLUMN_COUNT, QP_ALWAYS },
		{ NULL, "Call", QP_COLUMN_TEXT, QP_SENTENCES },
		{ 0 },
	};
	const struct qp_call_in_context *found = &page->why->found;
	g_autoptr(qp_table) table = qp_table_create(columns);
	bool is_only = found->count == 1 && found->median.thread;
	add_call(table, &found->call,
		 !page->why->row ? "none: a wait"
		 : is_only       ? "the only one, so also the median"
				 : "this one");
	if (found->median.thread && found->count > 1) {
		add_call(table, &found->median, "the median one");
		add_difference(table, &found->call, &found->median);
	}
	qp_table_print(table, QP_FORMAT_TEXT, 0, page->out);
}

static const struct qp_column cause_columns[] = {
	{ "ns", "Time", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "percent", "Share", QP_COLUMN_PERMILLE, QP_ALWAYS },
	QP_CAUSE_COLUMNS,
	{ 0 },
};

void qp_table_add_cause(struct qp_table *table, struct qp_symbolizer *symbolizer,
			const struct qp_cause *cause)
{
	g_autofree char *stack = qp_marked_stack_text(symbolizer, cause->stack, cause->estimated);
	g_autofree char *text = qp_cause_text(symbolizer, cause);
	qp_table_add_text(table, qp_cause_kind_name(cause->kind));
	qp_table_add_number(table, cause->thread->pid);
	qp_table_add_number(table, cause->thread->tid);
	qp_table_add_text(table, cause->thread->name);
	qp_table_add_text(table, stack);
	qp_table_add_number(table, cause->inverted_ns > 0);
	qp_table_add_text(table, text);
}

static void add_cause(struct qp_table *table, const struct qp_why *why,
		      const struct qp_cause *cause)
{
	qp_table_add_row(table, cause);
	qp_table_add_number(table, (int64_t)cause->ns);
	qp_table_add_number(table, qp_permille(cause->ns, why->explanation->wall_ns));
	qp_table_add_cause(table, why->profile->symbolizer, cause);
}

/* What was left out, by kind, so that many small causes of one kind still show. */
static void add_rest(struct qp_table *table, const struct qp_explanation *explanation, guint first)
{
	uint64_t by_kind[QP_CAUSE_KIND_COUNT] = { 0 };
	uint64_t ns = 0;
	enum qp_cause_kind most = QP_CAUSE_UNKNOWN;
	for (guint i = first; i < explanation->causes->len; i++) {
		const struct qp_cause *cause = explanation->causes->pdata[i];
		ns += cause->ns;
		by_kind[cause->kind] += cause->ns;
		if (by_kind[cause->kind] > by_kind[most])
			most = cause->kind;
	}
	if (!ns)
		return;
	g_autofree char *text =
		g_strdup_printf("%u smaller, chiefly %s; --limit 0 shows all",
				explanation->causes->len - first, qp_cause_kind_name(most));
	qp_table_add_row(table, NULL);
	qp_table_add_number(table, (int64_t)ns);
	qp_table_add_number(table, qp_permille(ns, explanation->wall_ns));
	for (const struct qp_column *column = cause_columns + 2; !column->title; column++)
		qp_table_add_blank(table);
	qp_table_add_text(table, text);
}

static void print_causes(const struct page *page, enum qp_format format)
{
	const struct qp_explanation *explanation = page->why->explanation;
	g_autoptr(qp_table) table = qp_table_create(cause_columns);
	guint listed = 0;
	QP_FOR_EACH(const struct qp_cause, cause, explanation->causes) {
		if (!is_listed(page, listed, cause->ns, LEAST_CAUSES))
			break;
		add_cause(table, page->why, cause);
		listed++;
	}
	add_rest(table, explanation, listed);
	qp_table_print(table, format, 0, page->out);
}

void qp_why_print_csv(const struct qp_why *why, FILE *out)
{
	print_causes(&(struct page){ why, .out = out }, QP_FORMAT_CSV);
}

static void print_stack(const struct page *page, unsigned indent, const struct qp_thread *thread,
			const char *verb, const struct qp_stack *stack, bool estimated)
{
	if (!stack)
		return;
	g_autofree char *names = qp_short_stack_text(page->stacks, stack, 0);
	g_autofree char *text =
		g_strdup_printf("%s %sin: %s%s", thread->name, verb, estimated ? "~" : "", names);
	fprintf(page->out, "%*s", (int)indent, "");
	qp_print_folded(page->out, text, indent, indent + HANG);
}

static void print_link(const struct page *page, const struct qp_link *link)
{
	g_autofree char *sentence = qp_link_text(link);
	g_autoptr(GString) text = g_string_new(sentence);
	if (link->stretches > 1 && link->blame.state == QP_BLOCKED && !link->waiter)
		g_string_append_printf(text, ", %" PRIu64 " times", link->stretches);
	if (link->with_callees)
		g_string_append(text, ", here and in callees");
	if (link->inverted)
		g_string_append(text, ": priority inversion");
	unsigned indent = 3 * MIN(link->depth, MAX_INDENTS);
	fprintf(page->out, "%6s %5.1f%%  %*s", qp_duration_format(link->ns).text,
		(double)qp_permille(link->ns, page->why->explanation->wall_ns) / 10, (int)indent,
		link->depth ? "-> " : "");
	indent += FIGURES_WIDTH;
	qp_print_folded(page->out, text->str, indent, indent + HANG);
	indent += 2 * HANG;
	print_stack(page, indent, link->blame.thread, "", link->blame.stack, link->blame.estimated);
	g_autofree char *preemption = qp_preemption_text(&link->blame);
	if (link->blame.other)
		print_stack(page, indent, link->blame.other,
			    link->blame.kind == QP_CAUSE_WAIT && link->blame.state == QP_BLOCKED
				    ? "woke it "
				    : "",
			    link->blame.other_stack, link->blame.other_is_estimated);
	if (preemption) {
		fprintf(page->out, "%*s", (int)indent, "");
		qp_print_folded(page->out, preemption, indent, indent + HANG);
	}
}

/* The longest goes on top. */
static void push_links(const struct page *page, GPtrArray *pending, const GPtrArray *links)
{
	for (guint i = links ? links->len : 0; i--;)
		if (is_listed(page, i, ((const struct qp_link *)links->pdata[i])->ns, 1))
			g_ptr_array_add(pending, links->pdata[i]);
}

static uint64_t least_stack_ns(const struct qp_explanation *explanation)
{
	uint64_t hidden_ns = 0;
	QP_FOR_EACH(const struct qp_link, link, explanation->all_links)
		if (!link->links && (link->blame.stack || link->blame.other_stack) &&
		    qp_permille(link->ns, explanation->wall_ns) < LEAST_PERMILLE)
			hidden_ns += link->ns;
	uint64_t part_ns = explanation->wall_ns / COARSE_PARTS;
	return hidden_ns > part_ns ? part_ns : 0;
}

void qp_why_print_chain(const struct qp_why *why, size_t limit, FILE *out)
{
	g_autoptr(qp_short_stacks) stacks = qp_short_stacks_create(why->profile->symbolizer);
	const struct page *page = &(struct page){ why, limit, out, stacks };
	const struct qp_explanation *exact = why->explanation;
	qp_print_next_paragraph(out, "The chain (-> is what the awaited thread did meanwhile):");
	g_autoptr(qp_explanation) coarse =
		page->limit ? qp_explanation_coarsen(exact, least_stack_ns(exact)) : NULL;
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	g_autoptr(GPtrArray) listed = g_ptr_array_new();
	push_links(page, pending, coarse ? coarse->links : exact->links);
	while (pending->len) {
		struct qp_link *link = g_ptr_array_steal_index(pending, pending->len - 1);
		g_ptr_array_add(listed, link);
		qp_short_stacks_add(stacks, link->blame.stack);
		qp_short_stacks_add(stacks, link->blame.other_stack);
		push_links(page, pending, link->links);
	}
	QP_FOR_EACH(const struct qp_link, link, listed)
		print_link(page, link);
}

void qp_why_print_text(const struct qp_why *why, size_t limit, FILE *out)
{
	struct page page = { why, limit, .out = out };
	g_autoptr(GPtrArray) summary = qp_why_summary(why);
	QP_FOR_EACH(const char, sentence, summary) {
		if (sentence != summary->pdata[0])
			fputc('\n', out);
		qp_print_paragraph(out, sentence);
	}
	if (!why->period_ns) {
		fputc('\n', out);
		print_comparison(&page);
	}
	if (why->explanation->causes->len) {
		fputc('\n', out);
		print_causes(&page, QP_FORMAT_TEXT);
		qp_why_print_chain(why, limit, out);
	}
	g_autoptr(GPtrArray) notes = qp_why_notes(why);
	QP_FOR_EACH(const char, note, notes)
		qp_print_next_paragraph(out, note);
}
