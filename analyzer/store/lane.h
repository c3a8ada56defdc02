/*
 * A series of items, with levels of detail from which any range can be drawn out of a bounded
 * number of them.
 *
 * Each level has a resolution, eight times its predecessor's. It repeats the items that are at
 * least that long but too short for the next level, and holds runs that stand for all shorter ones.
 * A picture takes the runs of one level, and the items of that level and the higher ones. Only a
 * zoomable lane gets levels, and only once it has many items.
 */
#pragma once
#include "analyzer/store/series.h"

struct qp_level;

/* Start it with `spill`, `zoomable`, `kind` and `row`, and the rest zero. */
struct qp_lane {
	struct qp_spill *spill;
	bool zoomable;
	uint8_t kind; /* an enum qp_lane_kind */
	uint8_t level_count;
	uint8_t coarsest; /* the first level that has few runs: later ones keep none */
	uint32_t row;     /* of calls: from the top. Of a counter: its name. */
	struct qp_series items;
	struct qp_level *levels;
};

/* Changes an item that begins before the previous one's end, so that it does not. */
void qp_lane_add(struct qp_lane *lane, struct qp_item *item);
/* Ends the adding. Any thread may then read. */
void qp_lane_finish(struct qp_lane *lane);
void qp_lane_clear(struct qp_lane *lane);

struct qp_window {
	uint64_t begin_ns, end_ns;
	uint64_t resolution_ns; /* neighbours shorter than this become runs */
};

/* A window on everything, with nothing joined. */
#define QP_WHOLE_WINDOW ((struct qp_window){ .end_ns = UINT64_MAX })

typedef void qp_visit_item(void *data, const struct qp_item *item);

/* In order of time. */
void qp_lane_draw(const struct qp_lane *lane, const struct qp_window *window, qp_visit_item *visit,
		  void *data);
/*
 * Every item that is no shorter than the resolution and may be about one of the subjects, never
 * as a run. They come in order of time only if the resolution is 0.
 */
void qp_lane_scan(const struct qp_lane *lane, const struct qp_window *window, uint64_t subjects,
		  qp_visit_item *visit, void *data);
