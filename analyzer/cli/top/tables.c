#include "analyzer/cli/top/tables.h"

#include <inttypes.h>

#include "analyzer/output/table.h"
#include "common/duration.h"
#include "common/numbers.h"

#define FIELD_COUNT (QP_TOP_NAME + 1)
#define USUAL_NAME_WIDTH 18
#define LEAST_NAME_WIDTH 10
#define LARGEST_PLAIN_COUNT 999999
#define SORT_MARK "*"

enum owner {
	FUNCTIONS = 1,
	THREADS = 2,
	BOTH = FUNCTIONS | THREADS
};

static const struct column {
	const char *key, *title, *rate_title;
	int width;
	enum owner owner;
} columns[FIELD_COUNT] = {
	[QP_TOP_PID] = { NULL, "PID", "PID", 7, THREADS },
	[QP_TOP_TID] = { NULL, "TID", "TID", 7, THREADS },
	[QP_TOP_STATE] = { NULL, "State", "State", 7, THREADS },
	[QP_TOP_CALLS] = { "calls", "Calls", "Calls/s", 8, BOTH },
	[QP_TOP_RUNNING] = { "running", "Running", "Running", 8, BOTH },
	[QP_TOP_READY] = { "ready", "Ready", "Ready", 7, BOTH },
	[QP_TOP_BLOCKED] = { "blocked", "Blocked", "Blocked", 8, BOTH },
	[QP_TOP_UNKNOWN] = { "unknown", "Unknown", "Unknown", 8, BOTH },
	[QP_TOP_TOTAL] = { "total", "Total", "Total", 7, FUNCTIONS },
	[QP_TOP_MEAN] = { "mean", "Mean", "Mean", 7, FUNCTIONS },
	[QP_TOP_MAX] = { "max", "Max", "Max", 7, FUNCTIONS },
	[QP_TOP_SWITCHES] = { "switches", "Switches", "Switch/s", 9, THREADS },
	[QP_TOP_MIGRATIONS] = { "migrations", "Migr", "Migr/s", 7, BOTH },
	[QP_TOP_NAME] = { "name", NULL, NULL, 0, BOTH },
};

/* The last are the first to go from a narrow terminal. */
static const enum qp_top_field by_importance[] = {
	QP_TOP_RUNNING,  QP_TOP_CALLS,      QP_TOP_BLOCKED, QP_TOP_READY, QP_TOP_UNKNOWN,
	QP_TOP_TID,      QP_TOP_TOTAL,      QP_TOP_MEAN,    QP_TOP_MAX,   QP_TOP_STATE,
	QP_TOP_SWITCHES, QP_TOP_MIGRATIONS, QP_TOP_PID,
};

struct row {
	const char *name;
	const struct qp_live_function *function; /* or */
	const struct qp_live_thread *thread;
	uint64_t values[FIELD_COUNT];
};

struct qp_top_table {
	struct qp_top_view view;
	bool of_threads, names_hosts;
	bool shows[FIELD_COUNT];
	GArray *rows;
	unsigned width;
};

bool qp_top_parse_sort(const char *name, enum qp_top_field *field, GError **error)
{
	g_autoptr(GString) keys = g_string_new(NULL);
	for (*field = QP_TOP_CALLS; *field < FIELD_COUNT; ++*field) {
		if (g_str_equal(name, columns[*field].key))
			return true;
		g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", columns[*field].key);
	}
	return qp_fail_usage(error, "cannot sort by '%s': choose one of %s", name, keys->str);
}

char *qp_top_legend(const struct qp_top_view *view)
{
	return g_strdup_printf("%s. A function's states %s its callees.",
			       view->sums ? "Since the start" : "Last second; 100% is one thread",
			       view->inclusive ? "include" : "leave out");
}

static void fill_figures(struct row *row, const struct qp_live_figures *figures, bool inclusive)
{
	const struct qp_times *times = inclusive ? &figures->total : &figures->self;
	for (int state = 0; state < QP_STATE_COUNT; state++)
		row->values[QP_TOP_RUNNING + state] = times->ns[state];
	row->values[QP_TOP_CALLS] = figures->calls;
	row->values[QP_TOP_TOTAL] = qp_times_wall(&figures->total);
	row->values[QP_TOP_MEAN] = figures->calls ? figures->calls_ns / figures->calls : 0;
	row->values[QP_TOP_SWITCHES] = figures->switches;
	row->values[QP_TOP_MIGRATIONS] = figures->migrations;
}

static void add_function(struct qp_top_table *table, const struct qp_live_function *function)
{
	struct row row = { table->view.full_names ? function->name : function->short_name,
			   .function = function };
	fill_figures(&row, table->view.sums ? &function->sum : &function->rate,
		     table->view.inclusive);
	row.values[QP_TOP_MAX] = function->max_ns;
	g_array_append_val(table->rows, row);
}

static void add_thread(struct qp_top_table *table, const struct qp_live_thread *thread)
{
	struct row row = { thread->name, .thread = thread };
	fill_figures(&row, table->view.sums ? &thread->sum : &thread->rate, true);
	row.values[QP_TOP_PID] = (uint32_t)thread->pid;
	row.values[QP_TOP_TID] = (uint32_t)thread->tid;
	if (!thread->ended || row.values[QP_TOP_TOTAL])
		g_array_append_val(table->rows, row);
}

static int compare_rows(gconstpointer left, gconstpointer right, gpointer data)
{
	const struct row *a = left;
	const struct row *b = right;
	enum qp_top_field field = *(const enum qp_top_field *)data;
	if (field == QP_TOP_NAME)
		return strcmp(a->name, b->name);
	if (a->values[field] == b->values[field])
		field = QP_TOP_TOTAL;
	return qp_larger_first(a->values[field], b->values[field]);
}

static bool is_owned(const struct qp_top_table *table, enum qp_top_field field)
{
	return columns[field].owner & (table->of_threads ? THREADS : FUNCTIONS);
}

/* Less than a thousandth, as before a thread's first switch, is not worth a column. */
static bool has_unknown_time(const struct qp_top_table *table)
{
	for (guint i = 0; i < table->rows->len; i++) {
		const struct row *row = &g_array_index(table->rows, struct row, i);
		if (row->values[QP_TOP_UNKNOWN] > row->values[QP_TOP_TOTAL] / 1000)
			return true;
	}
	return false;
}

/* Without scheduler events the three known states say nothing, and all time is unknown. */
static bool is_empty_state(const struct qp_top_table *table, enum qp_top_field field)
{
	if (field < QP_TOP_RUNNING || field >= QP_TOP_UNKNOWN || !has_unknown_time(table))
		return false;
	for (guint i = 0; i < table->rows->len; i++)
		if (g_array_index(table->rows, struct row, i).values[field])
			return false;
	return true;
}

static void offer_column(struct qp_top_table *table, enum qp_top_field field, int *room)
{
	if (table->shows[field] || !is_owned(table, field) ||
	    (field == QP_TOP_UNKNOWN && !has_unknown_time(table)))
		return;
	*room -= columns[field].width + 1;
	table->shows[field] = *room >= 0;
}

static void choose_columns(struct qp_top_table *table, unsigned width)
{
	int room = width ? (int)width - CLAMP((int)width / 4, LEAST_NAME_WIDTH, USUAL_NAME_WIDTH)
			 : G_MAXINT;
	enum qp_top_field first =
		is_empty_state(table, table->view.sort) ? QP_TOP_UNKNOWN : table->view.sort;
	table->shows[QP_TOP_NAME] = table->shows[first] = true;
	room -= columns[first].width + 1;
	for (int takes_empty = 0; takes_empty < 2; takes_empty++)
		for (size_t i = 0; i < G_N_ELEMENTS(by_importance); i++)
			if (is_empty_state(table, by_importance[i]) == takes_empty)
				offer_column(table, by_importance[i], &room);
}

struct qp_top_table *qp_top_table_create(const struct qp_snapshot *snapshot, bool of_threads,
					 const struct qp_top_view *view, unsigned width)
{
	struct qp_top_table *table = g_new(struct qp_top_table, 1);
	*table = (struct qp_top_table){ *view, of_threads, snapshot->sessions->len > 1,
					.rows = g_array_new(FALSE, FALSE, sizeof(struct row)) };
	for (guint i = 0; of_threads && i < snapshot->threads->len; i++)
		add_thread(table, &g_array_index(snapshot->threads, struct qp_live_thread, i));
	for (guint i = 0; !of_threads && i < snapshot->functions->len; i++)
		add_function(table,
			     &g_array_index(snapshot->functions, struct qp_live_function, i));
	if (!is_owned(table, view->sort))
		table->view.sort = QP_TOP_RUNNING;
	g_array_sort_with_data(table->rows, compare_rows, &table->view.sort);
	table->width = width;
	choose_columns(table, width);
	return table;
}

void qp_top_table_destroy(struct qp_top_table *table)
{
	g_array_unref(table->rows);
	g_free(table);
}

unsigned qp_top_table_length(const struct qp_top_table *table)
{
	return table->rows->len;
}

enum qp_top_field qp_top_table_next_sort(const struct qp_top_table *table, int step)
{
	for (int field = (int)table->view.sort + step; field >= QP_TOP_CALLS && field < FIELD_COUNT;
	     field += step)
		if (is_owned(table, (enum qp_top_field)field))
			return (enum qp_top_field)field;
	return table->view.sort;
}

static char *format_count(uint64_t count)
{
	if (count <= LARGEST_PLAIN_COUNT)
		return g_strdup_printf("%" PRIu64, count);
	const char *unit = "MGTPE";
	double value = (double)count / 1e6;
	for (; value >= 1000; unit++)
		value /= 1000;
	return g_strdup_printf("%.*f%c", value < 100 ? 2 : 1, value, *unit);
}

static void add_cell(struct qp_table *cells, const struct qp_top_table *table,
		     const struct row *row, enum qp_top_field field)
{
	uint64_t value = row->values[field];
	g_autofree char *text = NULL;
	if (field == QP_TOP_STATE) {
		text = g_strdup(row->thread->ended ? "ended" : qp_state_name(row->thread->state));
	} else if (!value) {
		text = g_strdup("-");
	} else if (field == QP_TOP_CALLS || field > QP_TOP_MAX) {
		text = format_count(value);
	} else if (field >= QP_TOP_RUNNING && field < QP_TOP_MEAN && !table->view.sums) {
		double percent = 100 * (double)value / (double)QP_SECOND;
		text = g_strdup_printf("%.*f%%", percent < 1000, percent);
	}
	if (text)
		qp_table_add_text(cells, text);
	else
		qp_table_add_number(cells, (int64_t)value);
}

static void add_row(struct qp_table *cells, const struct qp_top_table *table, const struct row *row)
{
	qp_table_add_row(cells, row);
	for (enum qp_top_field field = 0; field < QP_TOP_NAME; field++)
		if (table->shows[field])
			add_cell(cells, table, row, field);
	g_autoptr(GString) name =
		g_string_new(row->function && row->function->estimated ? "~" : "");
	if (row->thread && table->names_hosts)
		g_string_append_printf(name, "%s: ", row->thread->host);
	g_string_append(name, row->name);
	if (row->thread && row->thread->function)
		g_string_append_printf(name, " in %s",
				       table->view.full_names ? row->thread->function
							      : row->thread->short_function);
	qp_table_add_text(cells, name->str);
}

/* The padding keeps a column's width from changing with each update. */
static char *title_of(const struct qp_top_table *table, enum qp_top_field field)
{
	const char *name = table->view.sums ? columns[field].title : columns[field].rate_title;
	if (field == QP_TOP_NAME)
		name = table->of_threads ? "Thread" : "Function";
	g_autofree char *title =
		g_strconcat(field == table->view.sort ? SORT_MARK : "", name, NULL);
	return g_strdup_printf("%*s", columns[field].width, title);
}

char **qp_top_table_lines(const struct qp_top_table *table, unsigned first, unsigned count)
{
	g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
	struct qp_column chosen[FIELD_COUNT + 1] = { 0 };
	for (enum qp_top_field field = 0; field < FIELD_COUNT; field++) {
		if (!table->shows[field])
			continue;
		char *title = title_of(table, field);
		enum qp_column_kind kind = field == QP_TOP_NAME  ? QP_COLUMN_TEXT
					   : field <= QP_TOP_TID ? QP_COLUMN_ID
								 : QP_COLUMN_DURATION;
		chosen[titles->len] = (struct qp_column){ NULL, title, kind, QP_ALWAYS };
		g_ptr_array_add(titles, title);
	}
	g_autoptr(qp_table) cells = qp_table_create(chosen);
	for (unsigned i = first; i < table->rows->len && i - first < count; i++)
		add_row(cells, table, &g_array_index(table->rows, struct row, i));
	return qp_table_lines(cells, table->width);
}
