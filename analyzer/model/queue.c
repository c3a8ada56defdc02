#include "analyzer/model/queue.h"

#include <string.h>

#define FIRST_CAPACITY 64

void qp_record_discard(const struct qp_record *record)
{
	if (record->kind == QP_RECORD_STEPS)
		record->reader->destroy(record->reader);
	else if (record->kind == QP_RECORD_SAMPLE || record->kind == QP_RECORD_BACKTRACE)
		g_free(record->sample);
	else if (record->kind == QP_RECORD_STEP && record->single.kind == QP_STEP_TAG)
		g_free(record->single.tags);
	else if (record->kind == QP_RECORD_USER_EVENT)
		g_free(record->user_event.tags);
}

void qp_queue_clear(struct qp_queue *queue)
{
	struct qp_queued left;
	while (qp_queue_pop(queue, UINT64_MAX, &left))
		qp_record_discard(&left.record);
	g_free(queue->ring);
	g_free(queue->heap);
	*queue = (struct qp_queue){ 0 };
}

static bool is_earlier(const struct qp_queued *a, const struct qp_queued *b)
{
	if (a->record.time_ns != b->record.time_ns)
		return a->record.time_ns < b->record.time_ns;
	return a->arrival < b->arrival;
}

static struct qp_queued *in_ring(const struct qp_queue *queue, size_t index)
{
	return &queue->ring[(queue->ring_first + index) & (queue->ring_capacity - 1)];
}

static struct qp_queued *make_room_in_ring(struct qp_queue *queue)
{
	if (queue->ring_count == queue->ring_capacity) {
		size_t old = queue->ring_capacity;
		queue->ring_capacity = MAX(2 * old, FIRST_CAPACITY);
		queue->ring = g_renew(struct qp_queued, queue->ring, queue->ring_capacity);
		memcpy(queue->ring + old, queue->ring, queue->ring_first * sizeof(*queue->ring));
	}
	return in_ring(queue, queue->ring_count++);
}

static struct qp_queued *make_room_in_heap(struct qp_queue *queue, uint64_t time_ns)
{
	if (queue->heap_count == queue->heap_capacity) {
		queue->heap_capacity = MAX(2 * queue->heap_capacity, FIRST_CAPACITY);
		queue->heap = g_renew(struct qp_queued, queue->heap, queue->heap_capacity);
	}
	size_t hole = queue->heap_count++;
	for (; hole && queue->heap[(hole - 1) / 2].record.time_ns > time_ns; hole = (hole - 1) / 2)
		queue->heap[hole] = queue->heap[(hole - 1) / 2];
	return &queue->heap[hole];
}

void qp_queue_push(struct qp_queue *queue, const struct qp_record *record)
{
	bool in_order = !queue->ring_count ||
			in_ring(queue, queue->ring_count - 1)->record.time_ns <= record->time_ns;
	struct qp_queued *slot =
		in_order ? make_room_in_ring(queue) : make_room_in_heap(queue, record->time_ns);
	slot->record = *record;
	slot->arrival = queue->arrivals++;
	size_t length = record->name ? strnlen(record->name, QP_NAME_SIZE - 1) : 0;
	if (length)
		memcpy(slot->name, record->name, length);
	slot->name[length] = '\0';
}

static void remove_heap_top(struct qp_queue *queue)
{
	const struct qp_queued *last = &queue->heap[--queue->heap_count];
	size_t hole = 0;
	for (size_t child = 1; child < queue->heap_count; child = 2 * hole + 1) {
		if (child + 1 < queue->heap_count &&
		    is_earlier(&queue->heap[child + 1], &queue->heap[child]))
			child++;
		if (!is_earlier(&queue->heap[child], last))
			break;
		queue->heap[hole] = queue->heap[child];
		hole = child;
	}
	if (queue->heap_count)
		queue->heap[hole] = *last;
}

bool qp_queue_pop(struct qp_queue *queue, uint64_t until_ns, struct qp_queued *earliest)
{
	const struct qp_queued *first = queue->ring_count ? in_ring(queue, 0) : NULL;
	bool from_heap = queue->heap_count && (!first || is_earlier(queue->heap, first));
	if (from_heap)
		first = queue->heap;
	if (!first || first->record.time_ns > until_ns)
		return false;
	*earliest = *first;
	earliest->record.name = earliest->name[0] ? earliest->name : NULL;
	if (from_heap) {
		remove_heap_top(queue);
	} else {
		queue->ring_first = (queue->ring_first + 1) & (queue->ring_capacity - 1);
		queue->ring_count--;
	}
	return true;
}
