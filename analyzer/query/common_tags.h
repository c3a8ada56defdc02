/*
 * Finds the tag values that mark the slow calls. Only a value that many slow calls share can, so
 * only those few are counted among all the other calls, however many values there are.
 */
#pragma once
#include "analyzer/query/call_set.h"

/* The three steps, in this order. `found` is of struct qp_common_tag, and points into `slow`. */
void qp_common_tags_propose(GArray *found, const GArray *slow);
/* Once for each call, the slow ones included. */
void qp_common_tags_count(GArray *found, const struct qp_tags *tags);
void qp_common_tags_judge(GArray *found, uint64_t slow_calls, uint64_t other_calls);
