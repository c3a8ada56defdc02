/* The modules and frames that a batch defines, for its later entries to refer to. */
#pragma once
#include "analyzer/input/perf_batch.h"
#include "analyzer/input/stack_filter.h"

struct qp_perf_frame {
	struct qp_sample_frame place;
	uint32_t caller, depth;
	bool is_fallback; /* see QP_FRAME_FALLBACK */
};

/* The arrays start with the one that stands for none. */
struct qp_perf_frames {
	GArray *modules, *frames;
	GArray *innermost; /* for each frame of the batch, the index of its last shown function */
	struct qp_symbolizer *symbolizer; /* set it to have inlined functions */
	struct qp_stack_filter filter;
};

struct qp_perf_frames qp_perf_frames_init(void);
void qp_perf_frames_deinit(struct qp_perf_frames *frames);
typedef struct qp_perf_frames qp_perf_frames;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_perf_frames, qp_perf_frames_deinit)

/* Takes a QP_ENTRY_FILTER, a QP_ENTRY_MODULE or a QP_ENTRY_FRAME. False if it makes no sense. */
bool qp_perf_frames_define(struct qp_perf_frames *frames, struct qp_model *model,
			   const struct qp_entry *entry);
/* NULL for none, and for a number that is not defined. */
const struct qp_perf_frame *qp_perf_frames_at(const struct qp_perf_frames *frames, uint64_t number);
/* The frame and its callers, for a record to own. */
struct qp_sample *qp_perf_frames_sample(const struct qp_perf_frames *frames,
					const struct qp_perf_frame *frame,
					enum qp_sample_kind kind);
