/* Puts records back in order of time. */
#pragma once
#include "analyzer/model/records.h"

struct qp_queued {
	struct qp_record record;
	uint64_t arrival;
	char name[QP_NAME_SIZE];
};

/* All zeroes is an empty queue. Most records come in order and need no heap. */
struct qp_queue {
	struct qp_queued *ring, *heap;
	size_t ring_first, ring_count, ring_capacity;
	size_t heap_count, heap_capacity;
	uint64_t arrivals;
};

void qp_queue_clear(struct qp_queue *queue);
void qp_queue_push(struct qp_queue *queue, const struct qp_record *record);
/* Takes out the earliest record, if it is not later than `until_ns`. */
bool qp_queue_pop(struct qp_queue *queue, uint64_t until_ns, struct qp_queued *earliest);

static inline size_t qp_queue_length(const struct qp_queue *queue)
{
	return queue->ring_count + queue->heap_count;
}

/* Frees what a record owns, if it will not be applied. */
void qp_record_discard(const struct qp_record *record);
