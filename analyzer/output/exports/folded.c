/* Folded stacks, for flame graphs: "main;frame;draw NANOSECONDS". */
#include <inttypes.h>
#include <string.h>

#include "analyzer/output/exports/stacks.h"
#include "common/text.h"

struct folding {
	const struct qp_export_job *job;
	GPtrArray *names; /* by the row's index */
	bool has_lines;
};

static void write_line(void *data, const struct qp_listed_stack *stack)
{
	struct folding *folding = data;
	FILE *out = folding->job->out;
	uint64_t ns = qp_weigh(folding->job->weight, &stack->self);
	if (!ns)
		return;
	for (uint32_t i = 0; i < stack->depth; i++) {
		fputs(folding->names->pdata[stack->frames[i]->index], out);
		fputc(i + 1 < stack->depth ? ';' : ' ', out);
	}
	fprintf(out, "%" PRIu64 "\n", ns);
	folding->has_lines = true;
}

/* flamegraph.pl takes a space and a number at the end of a stack for a second count. */
static char *make_frame_name(const char *label)
{
	char *name = g_strdelimit(qp_text_printable(label), ";", ':');
	char *space = strrchr(name, ' ');
	if (space && g_ascii_isdigit(space[1]) && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return name;
}

static bool write_folded(const struct qp_export_job *job, const struct qp_profile *profile,
			 const GPtrArray *sums, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		g_ptr_array_add(names, make_frame_name(row->full_label));
	struct folding folding = { job, names, false };
	qp_listed_stacks_visit(job, profile, sums, write_line, &folding);
	if (folding.has_lines)
		return true;
	if (job->weight != QP_WEIGHT_WALL && profile->scheduler == QP_SCHEDULER_NONE)
		return qp_fail(error,
			       "a trace with no scheduler events has no %s time: weigh it by wall "
			       "time, or record it with a scheduler source",
			       qp_weight_name(job->weight));
	qp_warn("the export is empty: no stack has %s time%s", qp_weight_name(job->weight),
		job->min_duration_ns ? " and is as long as the minimum duration" : "");
	return true;
}

const struct qp_export_format qp_folded_format = {
	.name = "folded",
	.takes_weight = true,
	.takes_min_duration = true,
	.observe = qp_stack_sums_observe,
	.destroy = qp_stack_sums_destroy,
	.write = write_folded,
};
