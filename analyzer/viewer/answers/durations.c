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
	uint64_t begin_ns, duration_ns; /* of the longest */
	guint thread, row;
	uint64_t wholeness;
};

struct grid {
	struct cell *bins[BINS]; /* each of COLUMNS cells, or NULL */
	uint64_t begin_ns;
	double columns_per_ns;
	guint function;
	int32_t tid;
	/* What is being scanned. */
	const struct qp_index_host *host;
	guint thread, row;
};

static void plot(void *data, const struct qp_item *call)
{
	struct grid *grid = data;
	if (qp_index_function(grid->host, call->subject) != grid->function)
		return;
	uint64_t duration_ns = call->end_ns - call->begin_ns;
	struct cell **bin = &grid->bins[bin_of(duration_ns)];
	if (!*bin)
		*bin = g_new0(struct cell, COLUMNS);
	double offset_ns = (double)(call->begin_ns - MIN(call->begin_ns, grid->begin_ns));
	struct cell *cell = *bin + MIN((size_t)(offset_ns * grid->columns_per_ns), COLUMNS - 1);
	if (!cell->count++ || duration_ns > cell->duration_ns)
		*cell = (struct cell){
			cell->count,  call->begin_ns, duration_ns,
			grid->thread, grid->row,      call->values[QP_CALL_WHOLENESS]
		};
}

static uint64_t subjects_of(const struct qp_index_host *host, guint function)
{
	uint64_t subjects = 0;
	for (guint subject = 0; subject < host->rows->len; subject++)
		if (g_array_index(host->rows, guint, subject) == function)
			subjects |= qp_subject_bit(subject);
	return subjects;
}

static void plot_host(struct grid *grid, const struct qp_index_host *host,
		      const struct qp_window *window)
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
				qp_lane_scan(lane, window, subjects, plot, grid);
		}
	}
}

static json_t *describe_cell(const struct qp_index *index, const struct cell *cell)
{
	return json_pack("[o o i i o i]", qp_json_count(qp_index_relative(index, cell->begin_ns)),
			 qp_json_count(cell->duration_ns), cell->thread, cell->row,
			 qp_json_count(cell->count), (int)cell->wholeness);
}

char *qp_answer_durations(const struct qp_index *index, guint function, int32_t tid,
			  const struct qp_window *window)
{
	g_autofree struct grid *grid = g_new0(struct grid, 1);
	grid->begin_ns = window->begin_ns;
	grid->columns_per_ns = COLUMNS / fmax((double)(window->end_ns - window->begin_ns), 1);
	grid->function = function;
	grid->tid = tid;
	QP_FOR_EACH(const struct qp_index_host, host, index->hosts)
		plot_host(grid, host, window);

	json_t *points = json_array();
	for (unsigned bin = 0; bin < BINS; bin++) {
		g_autofree struct cell *cells = grid->bins[bin];
		for (unsigned column = 0; cells && column < COLUMNS; column++)
			if (cells[column].count)
				json_array_append_new(points, describe_cell(index, &cells[column]));
	}
	return qp_answer_text(json_pack("{so}", "points", points));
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
