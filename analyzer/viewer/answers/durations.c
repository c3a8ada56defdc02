/* Answers the page's request for the durations of one function's calls. */
#include <math.h>

#include "analyzer/store/drawing.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

#define COLUMNS 300
#define BIN_BITS 4
#define BINS (64 << BIN_BITS)

/* Sixteen bins to each doubling. */
static unsigned bin_of(uint64_t ns)
{
	unsigned shift = 63 - (unsigned)__builtin_clzll(ns | 1 << BIN_BITS) - BIN_BITS;
	return (shift << BIN_BITS) + (unsigned)(ns >> shift);
}

static uint64_t least_in_bin(unsigned bin)
{
	unsigned shift = MAX(bin >> BIN_BITS, 1) - 1;
	return (uint64_t)(bin - (shift << BIN_BITS)) << shift;
}

struct cell {
	uint64_t count;
	struct qp_plotted_call longest;
};

struct grid {
	struct cell *bins[BINS]; /* each of COLUMNS cells, or NULL */
	struct qp_slowest_calls slowest;
	struct qp_window window;
	double columns_per_ns;
	guint function;
	int32_t tid;
	/* What is being scanned. */
	const struct qp_index_host *host;
	guint thread, row;
};

static bool is_slower(const struct qp_plotted_call *call, const struct qp_plotted_call *other)
{
	if (call->wholeness != other->wholeness)
		return call->wholeness < other->wholeness;
	return call->duration_ns != other->duration_ns ? call->duration_ns > other->duration_ns
						       : call->begin_ns < other->begin_ns;
}

static void rank(struct qp_slowest_calls *slowest, const struct qp_plotted_call *call)
{
	if (slowest->count && call->wholeness > slowest->calls[0].wholeness)
		return;
	if (call->wholeness < slowest->calls[0].wholeness)
		slowest->count = 0;
	guint place = slowest->count;
	for (; place && is_slower(call, &slowest->calls[place - 1]); place--)
		if (place < QP_SLOWEST_CALLS)
			slowest->calls[place] = slowest->calls[place - 1];
	if (place < QP_SLOWEST_CALLS)
		slowest->calls[place] = *call;
	slowest->count = MIN(slowest->count + 1, QP_SLOWEST_CALLS);
}

/* After a loss, the bar of a call with no recorded entry may have room only for its last part. */
static uint64_t beginning_of(const struct qp_item *call)
{
	uint64_t wall_ns = 0;
	for (int i = 0; call->values[QP_CALL_WHOLENESS] && i < QP_CALL_TIME_VALUES; i += 2)
		wall_ns += call->values[i];
	return MIN(call->begin_ns, call->end_ns - wall_ns);
}

static void plot(void *data, const struct qp_item *item)
{
	struct grid *grid = data;
	uint64_t begin_ns = MAX(beginning_of(item), grid->window.begin_ns);
	uint64_t end_ns = MIN(item->end_ns, grid->window.end_ns);
	bool is_cut = begin_ns != beginning_of(item) || end_ns != item->end_ns;
	if (qp_index_function(grid->host, item->subject) != grid->function ||
	    (is_cut && begin_ns >= end_ns))
		return;
	struct qp_plotted_call call = { begin_ns, end_ns - begin_ns, grid->thread, grid->row,
					MAX(item->values[QP_CALL_WHOLENESS], (uint64_t)is_cut) };
	rank(&grid->slowest, &call);
	struct cell **bin = &grid->bins[bin_of(call.duration_ns)];
	if (!*bin)
		*bin = g_new0(struct cell, COLUMNS);
	double offset_ns = (double)(begin_ns - grid->window.begin_ns);
	struct cell *cell = *bin + MIN((size_t)(offset_ns * grid->columns_per_ns), COLUMNS - 1);
	if (!cell->count++ || is_slower(&call, &cell->longest))
		cell->longest = call;
}

static uint64_t subjects_of(const struct qp_index_host *host, guint function)
{
	uint64_t subjects = 0;
	for (guint subject = 0; subject < host->rows->len; subject++)
		if (g_array_index(host->rows, guint, subject) == function)
			subjects |= qp_subject_bit(subject);
	return subjects;
}

static void plot_host(struct grid *grid, const struct qp_index_host *host)
{
	uint64_t subjects = subjects_of(host, grid->function);
	grid->host = host;
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(host->store->model)) {
		if (!subjects || (grid->tid && grid->tid != thread->tid))
			continue;
		grid->thread = host->first_thread + thread->index;
		const struct qp_group *group = qp_groups_at(host->store->threads, thread->index);
		QP_FOR_EACH_LISTED(const struct qp_lane, lane, group->lanes) {
			grid->row = lane->row;
			if (lane->kind == QP_LANE_CALLS)
				qp_lane_scan(lane, &grid->window, subjects, plot, grid);
		}
	}
}

static struct grid *grid_create(const struct qp_index *index, guint function, int32_t tid,
				const struct qp_window *window)
{
	struct grid *grid = g_new0(struct grid, 1);
	grid->window = *window;
	grid->columns_per_ns = COLUMNS / fmax((double)(window->end_ns - window->begin_ns), 1);
	grid->function = function;
	grid->tid = tid;
	QP_FOR_EACH(const struct qp_index_host, host, index->hosts)
		plot_host(grid, host);
	return grid;
}

static void grid_destroy(struct grid *grid)
{
	for (unsigned bin = 0; bin < BINS; bin++)
		g_free(grid->bins[bin]);
	g_free(grid);
}

struct qp_slowest_calls qp_slowest_calls_of(const struct qp_index *index, guint function)
{
	struct grid *grid = grid_create(index, function, 0, &QP_WHOLE_WINDOW);
	struct qp_slowest_calls slowest = grid->slowest;
	grid_destroy(grid);
	return slowest;
}

static void add_point(json_t *points, const struct qp_index *index,
		      const struct qp_plotted_call *call, uint64_t count)
{
	json_array_append_new(points,
			      json_pack("[o o i i o i]",
					qp_json_count(qp_index_relative(index, call->begin_ns)),
					qp_json_count(call->duration_ns), call->thread, call->row,
					qp_json_count(count), (int)call->wholeness));
}

char *qp_answer_durations(const struct qp_index *index, guint function, int32_t tid,
			  const struct qp_window *window)
{
	struct grid *grid = grid_create(index, function, tid, window);
	json_t *points = json_array();
	for (unsigned bin = 0; bin < BINS; bin++) {
		const struct cell *cells = grid->bins[bin];
		for (unsigned column = 0; cells && column < COLUMNS; column++)
			if (cells[column].count)
				add_point(points, index, &cells[column].longest,
					  cells[column].count);
	}
	json_t *slowest = json_array();
	for (guint place = 0; place < grid->slowest.count; place++)
		add_point(slowest, index, &grid->slowest.calls[place], 1);
	grid_destroy(grid);
	return qp_answer_text(json_pack("{so so}", "points", points, "slowest", slowest));
}

static void count_in_bin(void *counts, const struct qp_item *call)
{
	((uint64_t *)counts)[bin_of(call->end_ns - call->begin_ns)]++;
}

uint64_t qp_least_of_longest(const struct qp_index *index, uint64_t calls, uint64_t *reached)
{
	uint64_t counts[BINS] = { 0 };
	QP_FOR_EACH_VALUE(const struct qp_index_group, group, index->threads)
		QP_FOR_EACH_LISTED(const struct qp_lane, lane, group->lanes->lanes)
			if (lane->kind == QP_LANE_CALLS)
				qp_lane_scan(lane, &QP_WHOLE_WINDOW, UINT64_MAX, count_in_bin,
					     counts);
	unsigned bin = BINS;
	for (*reached = 0; bin && *reached + counts[bin - 1] <= calls;)
		*reached += counts[--bin];
	return least_in_bin(bin);
}
