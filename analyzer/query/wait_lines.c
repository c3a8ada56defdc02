#include "analyzer/query/wait_lines.h"

#include "common/loops.h"
#include "common/numbers.h"

/* Where the function was in a thread's latest backtrace that has it. */
struct position {
	uint64_t time_ns, offset;
};

struct search {
	const struct qp_store *store;
	const struct qp_function *function;
	GHashTable *positions; /* by thread */
	GArray *lines;
};

/* A recursive function waits in its innermost call. */
static void on_backtrace(void *data, const struct qp_thread *thread,
			 const struct qp_sample *backtrace, uint64_t time_ns)
{
	struct search *search = data;
	for (uint32_t depth = backtrace->depth; depth > 0; depth--) {
		const struct qp_sample_frame *frame = &backtrace->frames[depth - 1];
		if (qp_function_equal(frame->function, search->function)) {
			struct position position = { time_ns, frame->offset };
			g_hash_table_insert(search->positions, (gpointer)thread,
					    g_memdup2(&position, sizeof(position)));
			return;
		}
	}
}

static struct qp_wait_line *line_at(struct search *search, uint64_t offset)
{
	struct qp_wait_line wanted = { .offset = offset };
	for (guint i = 0; i < search->lines->len; i++)
		if (g_array_index(search->lines, struct qp_wait_line, i).offset == offset)
			return &g_array_index(search->lines, struct qp_wait_line, i);
	g_array_append_val(search->lines, wanted);
	return &g_array_index(search->lines, struct qp_wait_line, search->lines->len - 1);
}

static void add_waits(struct qp_wait_line *sum, const struct qp_wait_line *more)
{
	sum->ns += more->ns;
	sum->count += more->count;
	if (more->max_ns > sum->max_ns) {
		sum->max_ns = more->max_ns;
		sum->max_begin_ns = more->max_begin_ns;
		sum->tid = more->tid;
	}
}

static void on_span(void *data, const struct qp_span *span)
{
	struct search *search = data;
	if (span->state != QP_BLOCKED || !span->thread->selected)
		return;
	const struct position *position = g_hash_table_lookup(search->positions, span->thread);
	uint64_t ns = span->end_ns - span->begin_ns;
	if (position && position->time_ns == span->begin_ns)
		add_waits(line_at(search, position->offset),
			  &(struct qp_wait_line){ .ns = ns,
						  .count = 1,
						  .max_ns = ns,
						  .max_begin_ns = span->begin_ns,
						  .tid = span->thread->tid });
}

static void observe(void *data, struct qp_model *model)
{
	static const struct qp_observer observer = { .on_backtrace = on_backtrace,
						     .on_span = on_span };
	qp_model_observe(model, &observer, data);
}

static bool has_backtraces(const struct qp_store *store)
{
	QP_FOR_EACH(const struct qp_model, model, store->profile->models)
		QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(model))
			if (thread->has_backtraces)
				return true;
	return false;
}

static int compare_lines(gconstpointer left, gconstpointer right)
{
	const struct qp_wait_line *a = left;
	const struct qp_wait_line *b = right;
	int by_file = g_strcmp0(a->file, b->file);
	return by_file ? by_file
		       : qp_smaller_first(a->file ? a->line : a->offset,
					  b->file ? b->line : b->offset);
}

static void merge_by_line(const struct search *search)
{
	struct qp_wait_line *lines = (struct qp_wait_line *)search->lines->data;
	for (guint i = 0; i < search->lines->len; i++)
		qp_symbolizer_line(search->store->profile->symbolizer, search->function->module,
				   lines[i].offset, &lines[i].file, &lines[i].line);
	g_array_sort(search->lines, compare_lines);
	guint kept = 0;
	for (guint i = 0; i < search->lines->len; i++) {
		if (kept && compare_lines(&lines[kept - 1], &lines[i]) == 0)
			add_waits(&lines[kept - 1], &lines[i]);
		else
			lines[kept++] = lines[i];
	}
	g_array_set_size(search->lines, kept);
}

GArray *qp_wait_lines_find(const struct qp_store *store, const struct qp_selection *selection,
			   const struct qp_function *function, GError **error)
{
	g_autoptr(GHashTable) positions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct qp_wait_line));
	struct search search = { store, function, positions, lines };
	g_auto(qp_pass) pass = { .prepare = observe, .data = &search };
	if (has_backtraces(store) && !qp_store_read_again(store, selection, &pass, error))
		return NULL;
	merge_by_line(&search);
	return g_steal_pointer(&lines);
}
