/*
 * What the page is told, as JSON text that the caller frees. docs/viewer.md has the keys.
 * Its times count from the trace's start, as a JavaScript number cannot hold one since the epoch.
 */
#pragma once
#include "analyzer/reports/json.h"
#include "analyzer/viewer/index/index.h"

/* Adds "schema" to an object, which it takes. */
char *qp_answer_text(json_t *object);
/* The same, and "functions" too. */
char *qp_answer_with_functions(json_t *object, const struct qp_profile *profile);
json_t *qp_answer_modules(const struct qp_profile *profile);

char *qp_answer_summary(const struct qp_index *index, const struct qp_profile *profile);

/* These read the trace again, for the figures of the reader's selection. */
char *qp_answer_tables(const struct qp_reader *reader, bool with_tree, GError **error);
char *qp_answer_migrations(const struct qp_reader *reader, GError **error);

/* A thread's or a CPU's lanes, and of its calls only some rows. */
struct qp_lane_choice {
	bool is_cpu;
	guint number, first_row, rows;
};

/* Calls as long as `least_call_ns` are then listed singly, and shorter ones not at all. */
struct qp_picture {
	struct qp_window window;
	const GArray *choices;
	bool lists_calls;
	uint64_t least_call_ns;
};

char *qp_answer_timeline(const struct qp_index *index, const struct qp_picture *picture);

/* Each call's duration over time, thinned to the longest in each cell of a grid. Tid 0 is any. */
char *qp_answer_durations(const struct qp_index *index, guint function, int32_t tid,
			  const struct qp_window *window);
/* The least duration that at most `calls` calls reach, and how many do. */
uint64_t qp_least_of_longest(const struct qp_index *index, uint64_t calls, uint64_t *reached);

static inline uint64_t qp_index_relative(const struct qp_index *index, uint64_t time_ns)
{
	return CLAMP(time_ns, index->first_ns, index->end_ns) - index->first_ns;
}

static inline guint qp_group_function(const struct qp_group *group, uint64_t subject)
{
	return g_array_index(group->host->rows, guint, subject);
}
