#include "analyzer/query/line_samples.h"

#include "analyzer/model/observer.h"
#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

struct instruction {
	const struct qp_function *function;
	struct qp_line_samples sums;
};

static guint hash_instruction(gconstpointer key)
{
	return (guint)((const struct instruction *)key)->sums.offset;
}

static gboolean is_same_instruction(gconstpointer left, gconstpointer right)
{
	const struct instruction *a = left, *b = right;
	return a->function == b->function && a->sums.offset == b->sums.offset;
}

static struct qp_line_samples *sums_at(GHashTable *table, const struct qp_sample_frame *frame)
{
	struct instruction wanted = { frame->function, .sums.offset = frame->offset };
	struct instruction *instruction = qp_set_find_or_copy(table, &wanted, sizeof(wanted));
	return &instruction->sums;
}

/* So is a function that holds inlined code: that code's lines are among its own. */
static bool is_at_innermost_instruction(const struct qp_sample *sample,
					const struct qp_sample_frame *frame)
{
	const struct qp_sample_frame *innermost = &sample->frames[sample->depth - 1];
	return frame->offset == innermost->offset &&
	       frame->function->module == innermost->function->module;
}

/* A recursive function counts at its innermost call, so that its lines add up to its total. */
static void on_sample(void *table, G_GNUC_UNUSED const struct qp_thread *thread,
		      const struct qp_sample *sample)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (uint32_t depth = sample->depth; depth > 0; depth--) {
		if (!g_hash_table_add(seen, sample->frames[depth - 1].function))
			continue;
		struct qp_line_samples *sums = sums_at(table, &sample->frames[depth - 1]);
		sums->samples += sample->counted;
		qp_times_add(&sums->total, &sample->times);
		if (is_at_innermost_instruction(sample, &sample->frames[depth - 1])) {
			sums->self_samples += sample->counted;
			qp_times_add(&sums->self, &sample->times);
		}
	}
}

void *qp_line_samples_observe(struct qp_model *model)
{
	static const struct qp_observer observer = { .on_sample = on_sample };
	GHashTable *table =
		g_hash_table_new_full(hash_instruction, is_same_instruction, g_free, NULL);
	qp_model_observe(model, &observer, table);
	return table;
}

static int compare_lines(gconstpointer left, gconstpointer right)
{
	const struct qp_line_samples *a = left, *b = right;
	uint64_t first = a->file ? a->line : a->offset, second = b->file ? b->line : b->offset;
	int by_file = g_strcmp0(a->file, b->file);
	return by_file ? by_file : qp_smaller_first(first, second);
}

static GArray *merge_equal_lines(const GArray *sorted)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct qp_line_samples));
	struct qp_line_samples *last = NULL;
	for (guint i = 0; i < sorted->len; i++) {
		const struct qp_line_samples *next =
			&g_array_index(sorted, struct qp_line_samples, i);
		if (!last || compare_lines(last, next) != 0) {
			g_array_append_vals(lines, next, 1);
			last = &g_array_index(lines, struct qp_line_samples, lines->len - 1);
			continue;
		}
		last->offset = MIN(last->offset, next->offset);
		last->samples += next->samples;
		last->self_samples += next->self_samples;
		qp_times_add(&last->total, &next->total);
		qp_times_add(&last->self, &next->self);
	}
	return lines;
}

GArray *qp_line_samples_of(const struct qp_profile *profile, const GPtrArray *tables,
			   const struct qp_function *function)
{
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct qp_line_samples));
	QP_FOR_EACH(GHashTable, table, tables) {
		g_autoptr(GList) instructions = g_hash_table_get_keys(table);
		for (const GList *item = instructions; item; item = item->next) {
			const struct instruction *instruction = item->data;
			struct qp_line_samples line = instruction->sums;
			if (!qp_function_equal(instruction->function, function))
				continue;
			qp_symbolizer_line(profile->symbolizer, function->module, line.offset,
					   &line.file, &line.line);
			g_array_append_val(lines, line);
		}
	}
	g_array_sort(lines, compare_lines);
	return merge_equal_lines(lines);
}
