/* What each export format provides. */
#pragma once
#include <stdio.h>

#include "analyzer/store/profile.h"
#include "common/loops.h"

/* Otherwise a weight is an enum qp_state. */
#define QP_WEIGHT_WALL (-1)

struct qp_export_job {
	FILE *out; /* its errors are checked at the end */
	struct qp_symbolizer *symbolizer;
	int weight;
	bool has_weight; /* the user chose it */
	uint64_t min_duration_ns;
	const char *module; /* or NULL */
};

static inline uint64_t qp_weigh(int weight, const struct qp_times *times)
{
	return weight == QP_WEIGHT_WALL ? qp_times_wall(times) : times->ns[weight];
}

static inline const char *qp_weight_name(int weight)
{
	return weight == QP_WEIGHT_WALL ? "wall" : qp_state_name(weight);
}

/* A format is either written while the trace is read, or made of sums at its end. */
struct qp_export_format {
	const char *name;
	bool is_binary, takes_weight, takes_min_duration, takes_module;

	const struct qp_timeline_writer *timeline;

	/* Makes one model's sums. */
	void *(*observe)(struct qp_model *model);
	void (*destroy)(void *sums);
	bool (*write)(const struct qp_export_job *job, const struct qp_profile *profile,
		      const GPtrArray *sums, GError **error);
};

extern const struct qp_export_format qp_perfetto_format, qp_chrome_format, qp_folded_format,
	qp_pprof_format, qp_callgrind_format, qp_gmon_format;
