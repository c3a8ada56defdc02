#include "analyzer/store/lane.h"

#define LEVELS 15
#define LEVEL_BITS 3
#define FIRST_RESOLUTION_BITS 9
/* In resolutions. A longer run would hide how a dense stretch changes. */
#define LONGEST_RUN 4
#define FEW_RUNS 64

struct run {
	uint64_t begin_ns, end_ns, subject, count, covered_ns;
	uint64_t subject_ns; /* what the subject's part covers */
};

struct qp_level {
	struct qp_series items, runs;
	struct run open;
};

static uint64_t resolution_of(unsigned level)
{
	return UINT64_C(1) << (FIRST_RESOLUTION_BITS + LEVEL_BITS * (level - 1));
}

static unsigned level_of(uint64_t ns)
{
	if (ns < resolution_of(1))
		return 0;
	unsigned bits = 63 - (unsigned)__builtin_clzll(ns);
	return MIN((bits - FIRST_RESOLUTION_BITS) / LEVEL_BITS + 1, LEVELS - 1);
}

static struct run run_of(const struct qp_item *item)
{
	uint64_t covered_ns = item->end_ns - item->begin_ns;
	if (item->count)
		covered_ns = item->value_count ? item->values[0] : 0;
	return (struct run){ item->begin_ns,      item->end_ns, item->subject,
			     MAX(item->count, 1), covered_ns,   covered_ns };
}

static void describe_run(const struct run *run, struct qp_item *item)
{
	item->begin_ns = run->begin_ns;
	item->end_ns = run->end_ns;
	item->subject = run->subject;
	item->count = run->count;
	item->value_count = 1;
	item->values[0] = run->covered_ns;
}

/* Among instants, the greatest subject wins: so a counter keeps its peaks. */
static bool extend(struct run *run, const struct run *more, uint64_t resolution_ns)
{
	if (!run->count || more->begin_ns - run->end_ns >= resolution_ns ||
	    more->end_ns - run->begin_ns > LONGEST_RUN * resolution_ns)
		return false;
	if (more->subject_ns > run->subject_ns ||
	    (more->subject_ns == run->subject_ns && more->subject > run->subject)) {
		run->subject = more->subject;
		run->subject_ns = more->subject_ns;
	}
	run->end_ns = more->end_ns;
	run->count += more->count;
	run->covered_ns += more->covered_ns;
	return true;
}

static struct qp_level *level_at(struct qp_lane *lane, unsigned number)
{
	if (G_UNLIKELY(number >= lane->level_count)) {
		lane->levels = g_renew(struct qp_level, lane->levels, number + 1);
		while (lane->level_count <= number)
			lane->levels[lane->level_count++] = (struct qp_level){ 0 };
	}
	return &lane->levels[number];
}

/* A run that has ended is a part of the next level's. An empty part only ends the open run. */
static void add_part(struct qp_lane *lane, unsigned number, struct run part)
{
	for (; number < LEVELS; number++) {
		struct qp_level *level = level_at(lane, number);
		if (part.count && extend(&level->open, &part, resolution_of(number)))
			return;
		struct run ended = level->open;
		level->open = part;
		if (!ended.count)
			return;
		struct qp_item item;
		describe_run(&ended, &item);
		qp_series_append(&level->runs, lane->spill, &item);
		part = ended;
	}
}

static void add_to_levels(struct qp_lane *lane, struct qp_item *item)
{
	unsigned own = level_of(item->end_ns - item->begin_ns);
	for (unsigned number = 1; number <= own; number++)
		add_part(lane, number, (struct run){ 0 });
	if (own)
		qp_series_append(&level_at(lane, own)->items, lane->spill, item);
	add_part(lane, own + 1, run_of(item));
}

void qp_lane_add(struct qp_lane *lane, struct qp_item *item)
{
	qp_series_append(&lane->items, lane->spill, item);
	if (lane->levels) {
		add_to_levels(lane, item);
	} else if (lane->zoomable && lane->items.length > FEW_RUNS) {
		struct qp_series_reader reader;
		qp_series_seek(&reader, &lane->items, lane->spill, 0, UINT64_MAX, UINT64_MAX);
		while (qp_series_next(&reader))
			add_to_levels(lane, &reader.item);
	}
}

void qp_lane_finish(struct qp_lane *lane)
{
	uint64_t runs = lane->levels ? lane->items.length : 0;
	while (runs > FEW_RUNS && lane->coarsest < LEVELS - 1) {
		add_part(lane, ++lane->coarsest, (struct run){ 0 });
		runs = 0;
		for (unsigned number = lane->coarsest; number < lane->level_count; number++)
			runs += lane->levels[number].items.length;
		runs += lane->levels[lane->coarsest].runs.length;
	}
	for (unsigned number = lane->coarsest + 1; number < lane->level_count; number++)
		qp_series_clear(&lane->levels[number].runs);
}

void qp_lane_clear(struct qp_lane *lane)
{
	for (unsigned number = 0; number < lane->level_count; number++) {
		qp_series_clear(&lane->levels[number].items);
		qp_series_clear(&lane->levels[number].runs);
	}
	qp_series_clear(&lane->items);
	g_clear_pointer(&lane->levels, g_free);
	lane->level_count = 0;
}

/* Several series, read as one. */
struct merger {
	struct qp_series_reader readers[LEVELS + 1];
	struct qp_series_reader *active[LEVELS + 1];
	unsigned used, active_count;
};

static void merge_in(struct merger *merger, const struct qp_lane *lane,
		     const struct qp_series *series, const struct qp_window *window)
{
	struct qp_series_reader *reader = &merger->readers[merger->used++];
	qp_series_seek(reader, series, lane->spill, window->begin_ns, window->end_ns, UINT64_MAX);
	if (qp_series_next(reader))
		merger->active[merger->active_count++] = reader;
}

static unsigned find_earliest(const struct merger *merger)
{
	unsigned earliest = 0;
	for (unsigned i = 1; i < merger->active_count; i++)
		if (merger->active[i]->item.begin_ns < merger->active[earliest]->item.begin_ns)
			earliest = i;
	return earliest;
}

/* What waits to see whether its neighbour joins it. Alone, it keeps its values. */
struct pending {
	struct run run;
	struct qp_item first;
};

static void flush_pending(struct pending *pending, qp_visit_item *visit, void *data)
{
	if (pending->run.count > 1)
		describe_run(&pending->run, &pending->first);
	if (pending->run.count)
		visit(data, &pending->first);
	pending->run.count = 0;
}

void qp_lane_draw(const struct qp_lane *lane, const struct qp_window *window, qp_visit_item *visit,
		  void *data)
{
	struct merger merger;
	merger.used = merger.active_count = 0;
	unsigned first = MIN(level_of(window->resolution_ns), lane->coarsest);
	merge_in(&merger, lane, first ? &lane->levels[first].runs : &lane->items, window);
	for (unsigned number = first; first && number < lane->level_count; number++)
		merge_in(&merger, lane, &lane->levels[number].items, window);

	struct pending pending = { 0 };
	while (merger.active_count) {
		unsigned earliest = find_earliest(&merger);
		const struct qp_item *item = &merger.active[earliest]->item;
		struct run part = run_of(item);
		if (!item->count && part.covered_ns >= window->resolution_ns) {
			flush_pending(&pending, visit, data);
			visit(data, item);
		} else if (!extend(&pending.run, &part, window->resolution_ns)) {
			flush_pending(&pending, visit, data);
			pending = (struct pending){ part, *item };
		}
		if (!qp_series_next(merger.active[earliest]))
			merger.active[earliest] = merger.active[--merger.active_count];
	}
	flush_pending(&pending, visit, data);
}

static void scan_series(const struct qp_lane *lane, const struct qp_series *series,
			const struct qp_window *window, uint64_t subjects, qp_visit_item *visit,
			void *data)
{
	struct qp_series_reader reader;
	qp_series_seek(&reader, series, lane->spill, window->begin_ns, window->end_ns, subjects);
	while (qp_series_next(&reader))
		if (reader.item.end_ns - reader.item.begin_ns >= window->resolution_ns)
			visit(data, &reader.item);
}

void qp_lane_scan(const struct qp_lane *lane, const struct qp_window *window, uint64_t subjects,
		  qp_visit_item *visit, void *data)
{
	unsigned first = lane->levels ? level_of(window->resolution_ns) : 0;
	if (!first)
		scan_series(lane, &lane->items, window, subjects, visit, data);
	for (unsigned number = first; first && number < lane->level_count; number++)
		scan_series(lane, &lane->levels[number].items, window, subjects, visit, data);
}
