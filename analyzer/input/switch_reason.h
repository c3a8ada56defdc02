/* Reads the prev_state of a sched_switch, from any kernel. */
#pragma once
#include "analyzer/model/records.h"

/* `exiting` is the set of the tids that have had a sched_process_exit. The last switch takes one
 * out. */
enum qp_switch_reason qp_switch_reason_of(GHashTable *exiting, int32_t tid, int64_t state);
