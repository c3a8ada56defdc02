/* The view of waits: the sums of query/waits.h, with threads of one name in one row. */
#include "analyzer/query/waits.h"
#include "analyzer/output/blind_spots.h"
#include "analyzer/output/scheduling.h"
#include "analyzer/output/sentences.h"
#include "analyzer/output/table_json.h"
#include "analyzer/output/view.h"
#include "analyzer/query/stack_folding.h"
#include "common/duration.h"

/* Every program takes a few page faults at many places. */
#define LEAST_RUNNING_NS QP_MS
/* About what the three columns of figures take. */
#define FIGURES_WIDTH 24

static const struct qp_column columns[] = {
	{ "idle", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "total_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "count", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "max_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "max_begin_ns", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "kind", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "syscall", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "device", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "pid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "tid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "thread", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "stack", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "waker_pid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "waker_tid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "waker_thread", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "waker_stack", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "state", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "page_faults", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "major_faults", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "time_estimated", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "limit", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

/* Stacks of the profile's functions, which are the same for all hosts. */
struct merged_stacks {
	const struct qp_profile *profile;
	struct qp_stacks *all;
	GHashTable *known;
};

static const void *merge_call(void *data, const void *caller, const struct qp_stack *stack)
{
	const struct merged_stacks *merged = data;
	const struct qp_row *row = qp_profile_row_of(merged->profile, stack->function);
	return qp_stacks_extend(merged->all, caller, row ? row->function : stack->function);
}

/* The threads of a pool share a row, and so do those of several hosts. */
static char *row_key(struct merged_stacks *merged, const struct qp_wait *wait)
{
	const struct qp_blame *blame = &wait->blame;
	return g_strdup_printf(
		"%d %d %d %d %d %p %p %p %p %p %s\n%s", wait->idle, blame->kind, blame->state,
		blame->estimated, blame->time_is_estimated, (const void *)blame->limit,
		blame->syscall, blame->device,
		qp_stack_derive(merged->known, blame->stack, merge_call, merged),
		qp_stack_derive(merged->known, blame->other_stack, merge_call, merged),
		blame->thread->name, blame->other ? blame->other->name : "");
}

/* The row then names the threads of its longest wait. */
static void merge(struct qp_wait *row, const struct qp_wait *wait)
{
	struct qp_wait sum = wait->max_ns > row->max_ns ? *wait : *row;
	sum.count = row->count + wait->count;
	sum.ns = row->ns + wait->ns;
	sum.faults = row->faults;
	qp_faults_add(&sum.faults, wait->faults);
	*row = sum;
}

static bool is_profiled(const struct qp_wait *wait)
{
	return wait->blame.stack || wait->blame.thread->has_calls;
}

static GPtrArray *merge_rows(const struct qp_output *output, const GPtrArray *waits)
{
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	struct merged_stacks merged = { output->profile, qp_stacks_create(), known };
	bool only_profiled = false;
	QP_FOR_EACH(const struct qp_wait, wait, waits)
		only_profiled |= is_profiled(wait);
	QP_FOR_EACH(struct qp_wait, wait, waits) {
		if (only_profiled && !is_profiled(wait))
			continue;
		/* It may be a bystander. */
		if (wait->blame.kind == QP_CAUSE_BLOCKED)
			wait->blame.other = NULL;
		g_autofree char *key = row_key(&merged, wait);
		struct qp_wait *row = g_hash_table_lookup(by_key, key);
		if (!row) {
			row = g_new0(struct qp_wait, 1);
			g_ptr_array_add(rows, row);
			g_hash_table_insert(by_key, g_steal_pointer(&key), row);
		}
		merge(row, wait);
	}
	qp_stacks_destroy(merged.all);
	return rows;
}

static void add_side(struct qp_table *table, struct qp_symbolizer *symbolizer,
		     const struct qp_thread *thread, const struct qp_stack *stack, bool estimated)
{
	g_autofree char *names = qp_marked_stack_text(symbolizer, stack, estimated);
	if (thread) {
		qp_table_add_number(table, thread->pid);
		qp_table_add_number(table, thread->tid);
		qp_table_add_text(table, thread->name);
	} else {
		for (int i = 0; i < 3; i++)
			qp_table_add_blank(table);
	}
	qp_table_add_text(table, names);
}

static struct qp_table *sorted_table(const struct qp_output *output, const GPtrArray *rows)
{
	struct qp_symbolizer *symbolizer = output->profile->symbolizer;
	struct qp_table *table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_wait, row, rows) {
		enum qp_cause_kind kind = row->blame.kind;
		if (row->blame.state == QP_RUNNING && row->ns < LEAST_RUNNING_NS)
			continue;
		g_autofree char *limit = row->blame.limit ? qp_limit_text(row->blame.limit) : NULL;
		qp_table_add_row(table, row);
		qp_table_add_number(table, row->idle);
		qp_table_add_number(table, (int64_t)row->ns);
		qp_table_add_number(table, (int64_t)row->count);
		qp_table_add_number(table, (int64_t)row->max_ns);
		qp_table_add_number(table, (int64_t)row->max_begin_ns);
		qp_table_add_text(
			table, qp_cause_kind_name(kind == QP_CAUSE_WAIT ? QP_CAUSE_THREAD : kind));
		qp_table_add_text(table, row->blame.syscall);
		qp_table_add_text(table, row->blame.device);
		add_side(table, symbolizer, row->blame.thread, row->blame.stack,
			 row->blame.estimated);
		add_side(table, symbolizer, row->blame.other, row->blame.other_stack, false);
		qp_table_add_text(table, qp_state_name(row->blame.state));
		qp_table_add_number(table, (int64_t)row->faults.count);
		qp_table_add_number(table, (int64_t)row->faults.major);
		qp_table_add_number(table, row->blame.time_is_estimated);
		qp_table_add_text(table, limit);
	}
	qp_table_sort(table, "total");
	qp_table_sort(table, output->sort);
	return table;
}

static void write_json(const struct qp_output *output, const struct qp_table *table)
{
	struct qp_symbolizer *symbolizer = output->profile->symbolizer;
	size_t count = qp_output_begin_list(output, "waits", qp_table_length(table));
	for (size_t i = 0; i < count; i++) {
		const struct qp_wait *row = qp_table_subject(table, i);
		json_t *object = qp_table_row_json(table, i);
		json_object_update_new(
			object,
			json_pack("{sb sb so so so so}", "idle", row->idle, "estimated",
				  row->blame.estimated, "syscall", qp_json_text(row->blame.syscall),
				  "device", qp_json_text(row->blame.device), "stack",
				  qp_json_stack(symbolizer, row->blame.stack), "waker_stack",
				  qp_json_stack(symbolizer, row->blame.other_stack)));
		qp_json_add_blame_details(object, &row->blame, row->faults);
		qp_json_write_element(output->json, object);
	}
}

static char *cause_text(const struct qp_short_stacks *stacks, const struct qp_wait *row,
			unsigned room)
{
	static const char *const openings[QP_CAUSE_KIND_COUNT] = {
		[QP_CAUSE_WAIT] = "woken by ",
		[QP_CAUSE_PREEMPTED] = "kept off the CPU by ",
		[QP_CAUSE_TIMER] = "woken by a timer",
		[QP_CAUSE_IO] = "woken by I/O",
		[QP_CAUSE_INTERRUPT] = "woken by an interrupt",
		[QP_CAUSE_WAKEUP_LATENCY] = "ready, until an idle CPU took it up",
		[QP_CAUSE_PROFILER] = "stalled in qprof's hooks",
		[QP_CAUSE_PAGE_FAULT] = "in page faults",
		[QP_CAUSE_KERNEL] = "running in the kernel",
		[QP_CAUSE_THROTTLED] = "throttled",
		[QP_CAUSE_TIMER_LATE] = "asleep after its deadline, until a late timer woke it",
		[QP_CAUSE_READY] = "ready; who had the CPU is not recorded",
		[QP_CAUSE_BLOCKED] = "blocked; no waker is recorded",
	};
	GString *text = g_string_new("  ");
	bool is_held_up = row->blame.kind == QP_CAUSE_INTERRUPT && row->blame.state == QP_READY;
	bool is_in_doubt = row->blame.kind == QP_CAUSE_READY && row->blame.limit;
	g_string_append(text, is_held_up ? "ready, while its CPU handled an interrupt"
			      : is_in_doubt
				      ? "preempted or throttled; the trace does not show which"
				      : openings[row->blame.kind]);
	g_autoptr(GString) details = g_string_new(NULL);
	qp_append_blame_details(details, &row->blame, row->faults);
	if (row->blame.other) {
		g_autofree char *waker =
			qp_place_text(stacks, row->blame.other, row->blame.other_stack, false,
				      qp_room_beside(room, (unsigned)(text->len + details->len)));
		g_string_append(text, waker);
	} else if (row->blame.kind == QP_CAUSE_WAIT || row->blame.kind == QP_CAUSE_PREEMPTED) {
		g_string_append(text, "another thread");
	}
	g_string_append(text, details->str);
	return g_string_free(text, FALSE);
}

/* Among peers there is nothing to say. */
static char *priorities_text(const struct qp_blame *blame)
{
	bool differ =
		blame->priority != blame->other_priority || blame->policy != blame->other_policy;
	g_autofree char *text = differ ? qp_preemption_text(blame) : NULL;
	return text ? g_strconcat("  ", text, NULL) : NULL;
}

static void add_next_line(struct qp_table *table, const struct qp_column *shown, const char *text)
{
	qp_table_add_row(table, NULL);
	for (const struct qp_column *column = shown; column[1].title; column++)
		qp_table_add_text(table, "");
	qp_table_add_text(table, text);
}

static void print_section(const struct qp_output *output, const struct qp_table *all, bool idle)
{
	static const struct qp_column for_people[] = {
		{ NULL, "Total", QP_COLUMN_DURATION, QP_ALWAYS },
		{ NULL, "Waits", QP_COLUMN_COUNT, QP_ALWAYS },
		{ NULL, "Longest", QP_COLUMN_DURATION, QP_ALWAYS },
		{ NULL, "Who waited where, and what ended it", QP_COLUMN_TEXT, QP_SENTENCES },
		{ 0 },
	};
	g_autoptr(qp_table) table = qp_table_create(for_people);
	g_autoptr(qp_short_stacks) stacks = qp_short_stacks_create(output->profile->symbolizer);
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	size_t count = 0;
	for (size_t i = 0; i < qp_table_length(all); i++) {
		const struct qp_wait *row = qp_table_subject(all, i);
		if (row->idle != idle || (++count > output->limit && output->limit))
			continue;
		g_ptr_array_add(shown, (gpointer)row);
		qp_short_stacks_add(stacks, row->blame.stack);
		qp_short_stacks_add(stacks, row->blame.other_stack);
	}
	unsigned room = qp_room_beside(qp_output_width(output->file), FIGURES_WIDTH);
	QP_FOR_EACH(const struct qp_wait, row, shown) {
		g_autofree char *waiter = qp_place_text(stacks, row->blame.thread, row->blame.stack,
							row->blame.estimated, room);
		g_autofree char *cause = cause_text(stacks, row, room);
		qp_table_add_row(table, row);
		qp_table_add_number(table, (int64_t)row->ns);
		qp_table_add_number(table, (int64_t)row->count);
		qp_table_add_number(table, (int64_t)row->max_ns);
		qp_table_add_text(table, waiter);
		add_next_line(table, for_people, cause);
		g_autofree char *priorities = priorities_text(&row->blame);
		if (priorities)
			add_next_line(table, for_people, priorities);
	}
	fputs(idle ? "\n" : "", output->file);
	qp_printf_paragraph(output->file, "%s:%s",
			    idle ? "Idle waits, of a thread with nothing to do"
				 : "Waits that delay work",
			    count ? "" : " none");
	if (count)
		qp_table_print(table, QP_FORMAT_TEXT, 0, output->file);
	qp_print_rows_left_out(output->file, output->limit ? count - MIN(count, output->limit) : 0);
}

static const char *what_is_missing(const struct qp_profile *profile, const GPtrArray *waits)
{
	QP_FOR_EACH(struct qp_model, model, profile->models)
		if (qp_missing_for_waits(qp_model_facts(model)))
			return qp_missing_for_waits(qp_model_facts(model));
	QP_FOR_EACH(const struct qp_wait, wait, waits)
		if (wait->blame.stack && wait->blame.kind == QP_CAUSE_BLOCKED && wait->blame.other)
			return QP_MISSING_INTERRUPTS;
	return NULL;
}

static void print_blind_spots(const struct qp_output *output, const GPtrArray *rows)
{
	uint64_t ns_by_kind[QP_CAUSE_KIND_COUNT] = { 0 };
	QP_FOR_EACH(const struct qp_wait, row, rows)
		ns_by_kind[row->blame.kind] += row->idle ? 0 : row->ns;
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	QP_FOR_EACH(struct qp_model, model, output->profile->models)
		if (!notes->len)
			qp_note_blind_spots(notes, qp_model_facts(model), ns_by_kind);
	QP_FOR_EACH(const char, note, notes)
		qp_print_next_paragraph(output->file, note);
}

static bool has_estimates(const GPtrArray *rows)
{
	QP_FOR_EACH(const struct qp_wait, row, rows)
		if (row->blame.estimated)
			return true;
	return false;
}

static bool finish(void *data, GError **error G_GNUC_UNUSED)
{
	const struct qp_host_sums *host = data;
	bool is_cut = false;
	QP_FOR_EACH(const struct qp_wait, wait, host->sums)
		is_cut |= wait->lacks_other;
	if (is_cut)
		qp_model_note(
			host->store->model,
			"There are over %d kinds of wait, so later ones lack their other side. "
			"Choose threads with --tid, or a range with --begin and --end.",
			QP_MAX_WAITS);
	return true;
}

static void print(const struct qp_output *output, const GPtrArray *hosts)
{
	g_autoptr(GPtrArray) waits = g_ptr_array_new();
	QP_FOR_EACH(const struct qp_host_sums, host, hosts)
		g_ptr_array_extend(waits, host->sums, NULL, NULL);
	const char *missing = what_is_missing(output->profile, waits);
	g_autoptr(GPtrArray) rows = merge_rows(output, waits);
	g_autoptr(qp_table) table = sorted_table(output, rows);
	if (output->format == QP_FORMAT_JSON) {
		write_json(output, table);
	} else if (output->format == QP_FORMAT_CSV) {
		qp_table_print(table, QP_FORMAT_CSV, 0, output->file);
	} else {
		print_section(output, table, false);
		print_section(output, table, true);
		qp_print_next_paragraph(output->file, missing);
		print_blind_spots(output, rows);
		qp_print_next_paragraph(output->file,
					has_estimates(rows) ? QP_ESTIMATED_STACKS : NULL);
	}
}

static bool check(const struct qp_output *output, GError **error)
{
	QP_FOR_EACH(struct qp_model, model, output->profile->models)
		if (qp_model_facts(model)->scheduler != QP_SCHEDULER_NONE)
			return true;
	return qp_fail(error, "the trace has no scheduler events, so it shows no waits: "
			      "'qprof doctor' lists the sources that work here");
}

static const struct qp_view waits_view = {
	.name = "waits",
	.help = "Who waited where, and who ended the wait",
	.columns = columns,
	.sum = qp_waits_sum,
	.finish = finish,
	.check = check,
	.print = print,
};
QP_VIEW(waits_view);
