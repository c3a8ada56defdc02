/* Valgrind's callgrind format: each function's own times, then those of the calls that it made. */
#include <inttypes.h>

#include "analyzer/output/exports/format.h"
#include "analyzer/query/call_graph.h"
#include "common/text.h"

enum name_kind {
	OBJECT,
	SOURCE,
	FUNCTION,
	NAME_KINDS
};

struct callgrind {
	const struct qp_export_job *job;
	GHashTable *numbers[NAME_KINDS]; /* a name is written once, and then goes by its number */
};

static const char *const titles[] = { "Wall", "Running", "Ready", "Blocked", "Unknown" };

/* Readers sort by the first event, so the chosen weight goes there. */
static int weight_at(const struct callgrind *callgrind, int column)
{
	int chosen = callgrind->job->weight;
	int weight = QP_WEIGHT_WALL + column;
	return column ? weight - (weight <= chosen) : chosen;
}

static void write_costs(const struct callgrind *callgrind, const struct qp_times *times)
{
	for (int column = 0; column < (int)G_N_ELEMENTS(titles); column++)
		fprintf(callgrind->job->out, " %" PRIu64,
			qp_weigh(weight_at(callgrind, column), times));
	fputc('\n', callgrind->job->out);
}

static void write_name(const struct callgrind *callgrind, const char *key, enum name_kind kind,
		       const char *name)
{
	GHashTable *numbers = callgrind->numbers[kind];
	name = name && *name ? name : "???";
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
	if (number) {
		fprintf(callgrind->job->out, "%s=(%u)\n", key, number);
		return;
	}
	number = g_hash_table_size(numbers) + 1;
	g_hash_table_insert(numbers, (gpointer)name, GUINT_TO_POINTER(number));
	g_autofree char *printable = qp_text_printable(name);
	fprintf(callgrind->job->out, "%s=(%u) %s\n", key, number, printable);
}

static void write_place(const struct callgrind *callgrind, const struct qp_row *row, bool is_callee)
{
	const struct qp_module *module = row->function->module;
	write_name(callgrind, is_callee ? "cob" : "ob", OBJECT, module ? module->path : NULL);
	write_name(callgrind, is_callee ? "cfi" : "fl", SOURCE, row->function->file);
	write_name(callgrind, is_callee ? "cfn" : "fn", FUNCTION, row->full_label);
}

static void write_header(const struct callgrind *callgrind, const struct qp_profile *profile)
{
	FILE *out = callgrind->job->out;
	const char *command = qp_model_facts(profile->models->pdata[0])->command;
	g_autofree char *printable = qp_text_printable(command ? command : "unknown");
	fprintf(out, "# callgrind format\nversion: 1\ncreator: qprof " QPROF_VERSION "\ncmd: %s\n",
		printable);
	fputs("positions: line\n", out);
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		fprintf(out, "event: %s : %s time (ns)\n", titles[i], titles[i]);
	fputs("events:", out);
	for (int column = 0; column < (int)G_N_ELEMENTS(titles); column++)
		fprintf(out, " %s", titles[weight_at(callgrind, column) - QP_WEIGHT_WALL]);
	struct qp_times sum = { 0 };
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		qp_times_add(&sum, &row->figures->self);
	fputs("\nsummary:", out);
	write_costs(callgrind, &sum);
}

static void write_arc(const struct callgrind *callgrind, const struct qp_profile *profile,
		      const struct qp_arc *arc)
{
	FILE *out = callgrind->job->out;
	fputc('\n', out);
	write_place(callgrind, qp_profile_row_of(profile, arc->caller), false);
	write_place(callgrind, qp_profile_row_of(profile, arc->callee), true);
	/* Readers take the cost of no calls for the caller's own. */
	fprintf(out, "calls=%" PRIu64 " %u\n%u", MAX(arc->sums.calls + arc->sums.incomplete, 1),
		arc->callee->line, arc->caller->line);
	write_costs(callgrind, &arc->sums.total);
}

static bool write_callgrind(const struct qp_export_job *job, const struct qp_profile *profile,
			    const GPtrArray *sums, GError **error G_GNUC_UNUSED)
{
	struct callgrind callgrind = { .job = job };
	for (int kind = 0; kind < NAME_KINDS; kind++)
		callgrind.numbers[kind] = g_hash_table_new(g_str_hash, g_str_equal);
	write_header(&callgrind, profile);
	QP_FOR_EACH(const struct qp_row, row, profile->rows) {
		fputc('\n', job->out);
		write_place(&callgrind, row, false);
		fprintf(job->out, "%u", row->function->line);
		write_costs(&callgrind, &row->figures->self);
	}
	g_autoptr(GPtrArray) arcs = qp_arcs_merge(profile, sums);
	QP_FOR_EACH(const struct qp_arc, arc, arcs)
		if (arc->caller)
			write_arc(&callgrind, profile, arc);
	for (int kind = 0; kind < NAME_KINDS; kind++)
		g_hash_table_destroy(callgrind.numbers[kind]);
	return true;
}

const struct qp_export_format qp_callgrind_format = {
	.name = "callgrind",
	.takes_weight = true,
	.observe = qp_arcs_observe,
	.destroy = (GDestroyNotify)g_hash_table_destroy,
	.write = write_callgrind,
};
