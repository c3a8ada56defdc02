/* The lanes that only pictures need: calls by depth, wake-ups, marks, counters and losses. */
#pragma once
#include "analyzer/store/host_store.h"

/* A call's first values are the total and the self time in each state. */
#define QP_CALL_TIME_VALUES 8
/* The value of a call's item that is 0 if it is complete, 1 if not, and 2 if it is estimated. */
#define QP_CALL_WHOLENESS 9

void qp_drawing_observe(struct qp_host_store *store);
void qp_drawing_add_call(struct qp_host_store *store, const struct qp_call *call);
/* Numbers the rows of calls, and frees what only the adding needs. It may be repeated. */
void qp_drawing_finish_group(struct qp_group *group);

/* A counter's subjects order as its values do. */
double qp_counter_value(uint64_t subject);
