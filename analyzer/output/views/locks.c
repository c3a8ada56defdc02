/* The view of locks: the sums of query/locks.h, with the lock that was waited for longest first. */
#include "analyzer/output/locks.h"

#include <inttypes.h>

#include "analyzer/output/sentences.h"
#include "analyzer/output/table_json.h"
#include "analyzer/output/view.h"

/* Of each side of a lock, unless the limit is 0. */
#define SHOWN_PLACES 3
/* About what the figures and the role take. */
#define WIDTH_BEFORE_PLACE 38

/* CSV has room for one place of each side, which is the one with most of the time. */
static const struct qp_column columns[] = {
	{ "total_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "count", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "max_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "max_begin_ns", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "host", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "pid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "address", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "symbol", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "syscall", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "thread", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "stack", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "releaser_thread", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "releaser_stack", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static void add_first_place(struct qp_table *table, struct qp_symbolizer *symbolizer,
			    const GPtrArray *places)
{
	const struct qp_lock_place *place = places->len ? places->pdata[0] : NULL;
	g_autofree char *stack =
		place ? qp_marked_stack_text(symbolizer, place->stack, place->estimated) : NULL;
	qp_table_add_text(table, place ? place->thread->name : NULL);
	qp_table_add_text(table, stack);
}

static void add_times(struct qp_table *table, const struct qp_lock_time *time)
{
	qp_table_add_number(table, (int64_t)time->ns);
	qp_table_add_number(table, (int64_t)time->count);
	qp_table_add_number(table, (int64_t)time->max_ns);
}

static void add_lock(struct qp_table *table, struct qp_symbolizer *symbolizer, const char *host,
		     const struct qp_lock *lock)
{
	g_autofree char *address =
		lock->address ? g_strdup_printf("0x%" PRIx64, lock->address) : NULL;
	g_autofree char *symbol = qp_lock_symbol(symbolizer, lock);
	qp_table_add_row(table, lock);
	add_times(table, &lock->waited);
	qp_table_add_number(table, (int64_t)lock->waited.max_begin_ns);
	qp_table_add_text(table, host);
	qp_table_add_number(table, lock->pid);
	qp_table_add_text(table, address);
	qp_table_add_text(table, symbol);
	qp_table_add_text(table, lock->syscall);
	add_first_place(table, symbolizer, lock->waiters);
	add_first_place(table, symbolizer, lock->releasers);
}

static json_t *places_json(struct qp_symbolizer *symbolizer, const GPtrArray *places)
{
	json_t *list = json_array();
	QP_FOR_EACH(const struct qp_lock_place, place, places)
		json_array_append_new(list,
				      json_pack("{so so so so si si so sb so}", "total_ns",
						qp_json_count(place->waited.ns), "count",
						qp_json_count(place->waited.count), "max_ns",
						qp_json_count(place->waited.max_ns), "max_begin_ns",
						qp_json_count(place->waited.max_begin_ns), "pid",
						place->thread->pid, "tid", place->thread->tid,
						"thread", qp_json_text(place->thread->name),
						"estimated", place->estimated, "stack",
						qp_json_stack(symbolizer, place->stack)));
	return list;
}

static void write_json(const struct qp_output *output, const struct qp_table *table)
{
	static const char *const of_first_places[] = { "thread", "stack", "releaser_thread",
						       "releaser_stack" };
	struct qp_symbolizer *symbolizer = output->profile->symbolizer;
	size_t count = qp_output_begin_list(output, "locks", qp_table_length(table));
	for (size_t i = 0; i < count; i++) {
		const struct qp_lock *lock = qp_table_subject(table, i);
		json_t *object = qp_table_row_json(table, i);
		for (size_t key = 0; key < G_N_ELEMENTS(of_first_places); key++)
			json_object_del(object, of_first_places[key]);
		g_autofree char *text = qp_lock_text(symbolizer, lock);
		json_object_set_new(object, "text", qp_json_text(text));
		json_object_set_new(object, "waiters", places_json(symbolizer, lock->waiters));
		json_object_set_new(object, "releasers", places_json(symbolizer, lock->releasers));
		qp_json_write_element(output->json, object);
	}
}

static void add_places(struct qp_table *table, const struct qp_output *output, const char *role,
		       const GPtrArray *places)
{
	guint shown = output->limit ? MIN(places->len, SHOWN_PLACES) : places->len;
	g_autoptr(qp_short_stacks) stacks = qp_short_stacks_create(output->profile->symbolizer);
	for (guint i = 0; i < shown; i++)
		qp_short_stacks_add(stacks,
				    ((const struct qp_lock_place *)places->pdata[i])->stack);
	unsigned room = qp_room_beside(qp_output_width(output->file), WIDTH_BEFORE_PLACE);
	struct qp_lock_time rest = { 0 };
	for (guint i = 0; i < places->len; i++) {
		const struct qp_lock_place *place = places->pdata[i];
		if (i >= shown) {
			rest.ns += place->waited.ns;
			rest.count += place->waited.count;
			rest.max_ns = MAX(rest.max_ns, place->waited.max_ns);
			continue;
		}
		g_autofree char *where =
			qp_place_text(stacks, place->thread, place->stack, place->estimated, room);
		g_autofree char *text = g_strdup_printf("  %s %s", role, where);
		qp_table_add_row(table, place);
		add_times(table, &place->waited);
		qp_table_add_text(table, text);
	}
	if (shown == places->len)
		return;
	g_autofree char *text =
		g_strdup_printf("  %s %u more; --limit 0 shows all", role, places->len - shown);
	qp_table_add_row(table, NULL);
	add_times(table, &rest);
	qp_table_add_text(table, text);
}

static void print_text(const struct qp_output *output, const struct qp_table *all)
{
	static const struct qp_column for_people[] = {
		{ NULL, "Total", QP_COLUMN_DURATION, QP_ALWAYS },
		{ NULL, "Waits", QP_COLUMN_COUNT, QP_ALWAYS },
		{ NULL, "Longest", QP_COLUMN_DURATION, QP_ALWAYS },
		{ NULL, "Lock, who waited for it, and who released it", QP_COLUMN_TEXT, QP_ALWAYS },
		{ 0 },
	};
	g_autoptr(qp_table) table = qp_table_create(for_people);
	size_t count = qp_table_length(all);
	size_t shown = output->limit ? MIN(count, output->limit) : count;
	for (size_t i = 0; i < shown; i++) {
		const struct qp_lock *lock = qp_table_subject(all, i);
		g_autofree char *text = qp_lock_text(output->profile->symbolizer, lock);
		qp_table_add_row(table, lock);
		add_times(table, &lock->waited);
		qp_table_add_text(table, text);
		add_places(table, output, "awaited by", lock->waiters);
		add_places(table, output, "released by", lock->releasers);
	}
	if (count)
		qp_table_print(table, QP_FORMAT_TEXT, 0, output->file);
	else
		qp_print_paragraph(output->file, "No thread slept in a wait for a lock.");
	qp_print_rows_left_out(output->file, count - shown);
}

static void print(const struct qp_output *output, const GPtrArray *hosts)
{
	g_autoptr(qp_table) table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_host_sums, host, hosts)
		QP_FOR_EACH(const struct qp_lock, lock, host->sums)
			add_lock(table, output->profile->symbolizer,
				 qp_model_facts(host->store->model)->host, lock);
	qp_table_sort(table, "total");
	qp_table_sort(table, output->sort);
	if (output->format == QP_FORMAT_JSON)
		write_json(output, table);
	else if (output->format == QP_FORMAT_CSV)
		qp_table_print(table, QP_FORMAT_CSV, 0, output->file);
	else
		print_text(output, table);
}

static bool check(const struct qp_output *output, GError **error)
{
	QP_FOR_EACH(struct qp_model, model, output->profile->models) {
		const struct qp_facts *facts = qp_model_facts(model);
		/* qprof's own sources write a system call only if a thread waits in it. */
		if (facts->has_syscalls || (facts->scheduler >= QP_SCHEDULER_PERF &&
					    facts->scheduler != QP_SCHEDULER_LTTNG))
			return true;
	}
	return qp_fail(error, "the trace has no system calls, so it cannot tell a wait for a lock "
			      "from any other. Record with the source 'bpf', 'perf' or 'lttng': "
			      "'qprof doctor' tells what they need");
}

static const struct qp_view locks_view = {
	.name = "locks",
	.help = "The locks that were waited for, and who released them",
	.columns = columns,
	.sum = qp_locks_sum,
	.check = check,
	.print = print,
};
QP_VIEW(locks_view);
