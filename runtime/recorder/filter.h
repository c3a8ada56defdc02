/*
 * Applies --include, --exclude, --max-depth and --slower-than to the functions that the recorder
 * sees by itself: probed, sampled and counted ones. The patterns mean what they do in the hooks.
 * A recorder has one filter, as it has one of each method.
 */
#pragma once
#include "runtime/hooks/arena.h"
#include "runtime/recorder/collector/collector.h"
#include "runtime/recorder/stacks/code_files.h"

/* Copies the settings. Call it again when they change. */
void qp_filter_configure(const struct qp_settings *settings);

/* `file` is NULL if it is not known. */
struct qp_verdict qp_filter_judge(struct qp_code_file *file, uint64_t function);
/* Valid until the filter changes. */
struct qp_patterns qp_filter_patterns(void);
/* UINT32_MAX if there is no limit. */
uint32_t qp_filter_max_depth(void);

void qp_filter_count_slow_call(void);
void qp_filter_count_late_call(void);
void qp_filter_count_bytes(size_t bytes);
/* Adds what was counted, and the patterns that have matched, to the totals of the hooks. */
void qp_filter_add_totals(struct qp_collector_totals *totals);
