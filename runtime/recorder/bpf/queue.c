#include "runtime/recorder/bpf/queue.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/perf/proc.h"
#include "runtime/recorder/stacks/address_spaces.h"

/* For the copies of stacks. */
struct ring {
	struct qp_bpf_queue *queue;
	int cpu, map;
	struct ring_buffer *reader;
};

/* An event that was read and not yet handed over. */
struct pending {
	uint64_t time_ns;
	uint32_t offset, size; /* in the queue's bytes */
	int cpu;
};

/* A QP_BPF_MAPPING, which the record's body follows. */
struct mapping {
	struct qp_bpf_event event;
	struct qp_perf_record record;
};

struct qp_bpf_queue {
	struct qp_bpf_programs *programs;
	struct ring *rings;
	struct qp_rings *mappings;
	GArray *pending;
	GByteArray *bytes, *spare_bytes;
	uint64_t until_ns;
	int64_t clock_offset_ns; /* BPF knows no time namespace */
	int epoll;
};

static void add(struct qp_bpf_queue *queue, uint64_t time_ns, int cpu, const void *bytes,
		size_t size)
{
	g_byte_array_set_size(queue->bytes, (queue->bytes->len + 7) & ~7U);
	struct pending pending = { time_ns, queue->bytes->len, size, cpu };
	g_array_append_val(queue->pending, pending);
	g_byte_array_append(queue->bytes, bytes, size);
}

/* A CPU may write as fast as we read, so the first copy that is too new ends the reading. */
static int add_copy(void *data, void *bytes, size_t size)
{
	const struct ring *ring = data;
	const struct qp_bpf_event *event = bytes;
	if (size < sizeof(*event)) /* it only woke us */
		return 0;
	uint64_t time_ns = event->time_ns + ring->queue->clock_offset_ns;
	add(ring->queue, time_ns, ring->cpu, bytes, size);
	return time_ns > ring->queue->until_ns ? -EINTR : 0;
}

static void add_events(struct qp_bpf_queue *queue, int number)
{
	struct qp_bpf_cpu *cpu = &queue->programs->cpus[number];
	uint32_t order = cpu->ring_order;
	const struct qp_bpf_event *ring = queue->programs->events + cpu->first_event;
	uint64_t tail = cpu->tail, head = __atomic_load_n(&cpu->head, __ATOMIC_RELAXED);
	for (; tail < head; tail++) {
		const struct qp_bpf_event *slot = &ring[tail & ((1U << order) - 1)];
		uint32_t kind = __atomic_load_n(&slot->kind, __ATOMIC_ACQUIRE);
		if ((kind & ~QP_BPF_KIND_MASK) != qp_bpf_lap(tail, order))
			break;
		struct qp_bpf_event event = *slot;
		event.kind &= QP_BPF_KIND_MASK;
		add(queue, event.time_ns + queue->clock_offset_ns, number, &event, sizeof(event));
	}
	__atomic_store_n(&cpu->tail, tail, __ATOMIC_RELEASE);
}

static void add_loss(struct qp_bpf_queue *queue, int number)
{
	struct qp_bpf_cpu *cpu = &queue->programs->cpus[number];
	if (!__atomic_load_n(&cpu->lost, __ATOMIC_ACQUIRE))
		return;
	struct qp_bpf_event event = { .kind = QP_BPF_LOSS };
	event.loss.count = __atomic_exchange_n(&cpu->lost, 0, __ATOMIC_ACQ_REL);
	event.time_ns = __atomic_exchange_n(&cpu->lost_since_ns, 0, __ATOMIC_ACQ_REL);
	event.loss.until_ns = __atomic_load_n(&cpu->lost_until_ns, __ATOMIC_ACQUIRE);
	if (!event.time_ns) /* the previous drain took the start, and missed this count */
		event.time_ns = event.loss.until_ns;
	add(queue, event.time_ns + queue->clock_offset_ns, number, &event, sizeof(event));
}

static void add_mapping(const struct qp_perf_record *record, void *data)
{
	struct qp_bpf_queue *queue = data;
	struct mapping mapping = { { .kind = QP_BPF_MAPPING }, *record };
	add(queue, record->time_ns, record->cpu, &mapping, sizeof(mapping));
	g_byte_array_append(queue->bytes, record->body, record->body_size);
	g_array_index(queue->pending, struct pending, queue->pending->len - 1).size +=
		record->body_size;
}

static bool open_ring(struct qp_bpf_queue *queue, int cpu)
{
	uint32_t size = qp_bpf_ring_bytes(&queue->programs->layout[cpu]);
	struct ring *ring = &queue->rings[cpu];
	ring->map = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "qprof_ring", 0, 0, size, NULL);
	if (ring->map < 0)
		return false;
	ring->reader = ring_buffer__new(ring->map, add_copy, ring, NULL);
	/* Level-triggered, it would be readable for as long as the ring has anything. */
	return ring->reader && epoll_ctl(queue->epoll, EPOLL_CTL_ADD, ring->map,
					 &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) == 0;
}

/* In one call, since each change of a map of maps waits for the kernel. */
static bool install_rings(const struct qp_bpf_queue *queue)
{
	uint32_t count = queue->programs->cpu_count;
	g_autofree int *cpus = g_new(int, count), *maps = g_new(int, count);
	for (uint32_t i = 0; i < count; i++) {
		cpus[i] = queue->rings[i].cpu;
		maps[i] = queue->rings[i].map;
	}
	if (bpf_map_update_batch(queue->programs->rings_map, cpus, maps, &count, NULL) == 0)
		return true;
	/* Linux before 5.19 takes them only one by one. */
	for (int i = 0; i < queue->programs->cpu_count; i++)
		if (bpf_map_update_elem(queue->programs->rings_map, &cpus[i], &maps[i], 0) != 0)
			return false;
	return true;
}

struct qp_bpf_queue *qp_bpf_queue_create(struct qp_bpf_programs *programs, GError **error)
{
	struct qp_bpf_queue *queue = g_new0(struct qp_bpf_queue, 1);
	queue->programs = programs;
	queue->rings = g_new0(struct ring, programs->cpu_count);
	for (int cpu = 0; cpu < programs->cpu_count; cpu++)
		queue->rings[cpu] = (struct ring){ queue, cpu, .map = -1 };
	queue->pending = g_array_new(false, false, sizeof(struct pending));
	queue->bytes = g_byte_array_new();
	queue->spare_bytes = g_byte_array_new();
	queue->clock_offset_ns = qp_own_clock_offset_ns();
	queue->epoll = epoll_create1(EPOLL_CLOEXEC);

	bool opened = true;
	for (int cpu = 0; opened && cpu < programs->cpu_count; cpu++)
		opened = open_ring(queue, cpu);
	if (opened)
		return queue;
	qp_fail(error, "cannot make the BPF ring buffers: %s", g_strerror(errno));
	qp_bpf_queue_destroy(queue);
	return NULL;
}

void qp_bpf_queue_destroy(struct qp_bpf_queue *queue)
{
	if (!queue)
		return;
	qp_rings_destroy(queue->mappings);
	for (int cpu = 0; cpu < queue->programs->cpu_count; cpu++) {
		ring_buffer__free(queue->rings[cpu].reader);
		qp_close(&queue->rings[cpu].map);
	}
	close(queue->epoll);
	g_array_unref(queue->pending);
	g_byte_array_unref(queue->bytes);
	g_byte_array_unref(queue->spare_bytes);
	g_free(queue->rings);
	g_free(queue);
}

bool qp_bpf_queue_start(struct qp_bpf_queue *queue, GError **error)
{
	if (!install_rings(queue))
		return qp_fail(error, "cannot give the BPF programs their ring buffers: %s",
			       g_strerror(errno));
	/* An event of each CPU, because one of the program's own threads would slow their switches.
	 */
	queue->mappings =
		qp_rings_create(&(struct qp_ring_layout){ .bytes = QP_MIB }, 1, true, error);
	if (!queue->mappings)
		return false;
	epoll_ctl(queue->epoll, EPOLL_CTL_ADD, qp_rings_fd(queue->mappings),
		  &(struct epoll_event){ .events = EPOLLIN });
	return qp_rings_add(queue->mappings, 0, QP_MAPPING_EVENT, QP_EVERY_THREAD, error);
}

int qp_bpf_queue_fd(const struct qp_bpf_queue *queue)
{
	return queue->epoll;
}

static int compare_times(const void *left, const void *right)
{
	const struct pending *a = left, *b = right;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void hand_over(const struct qp_bpf_queue *queue, const struct pending *pending,
		      qp_bpf_handler *handler, void *data)
{
	const void *bytes = queue->bytes->data + pending->offset;
	struct qp_bpf_item item = { bytes,
				    pending->size,
				    { .cpu = pending->cpu, .time_ns = pending->time_ns } };
	if (item.event->kind == QP_BPF_MAPPING) {
		const struct mapping *mapping = bytes;
		item.record = mapping->record;
		item.record.body = mapping + 1;
	}
	handler(&item, data);
}

/* Later events stay, or one could come out before its cause on a ring that was already read. */
static void keep_from(struct qp_bpf_queue *queue, guint first)
{
	GByteArray *old_bytes = queue->bytes;
	queue->bytes = g_byte_array_set_size(queue->spare_bytes, 0);
	queue->spare_bytes = old_bytes;
	guint count = queue->pending->len;
	for (guint i = first; i < count; i++) {
		struct pending kept = g_array_index(queue->pending, struct pending, i);
		add(queue, kept.time_ns, kept.cpu, old_bytes->data + kept.offset, kept.size);
	}
	g_array_remove_range(queue->pending, 0, count);
}

void qp_bpf_queue_drain(struct qp_bpf_queue *queue, qp_bpf_handler *handler, void *data)
{
	g_autofree struct epoll_event *due =
		g_new(struct epoll_event, queue->programs->cpu_count + 1);
	epoll_wait(queue->epoll, due, queue->programs->cpu_count + 1, 0);
	queue->until_ns = qp_now_ns();
	qp_rings_drain(queue->mappings, add_mapping, queue);
	for (int cpu = 0; cpu < queue->programs->cpu_count; cpu++) {
		add_events(queue, cpu); /* first, for the descriptions of the copies' threads */
		ring_buffer__consume(queue->rings[cpu].reader);
		add_loss(queue, cpu);
	}
	g_array_sort(queue->pending, compare_times); /* stable */
	guint done = 0;
	for (; done < queue->pending->len; done++) {
		const struct pending *pending =
			&g_array_index(queue->pending, struct pending, done);
		if (pending->time_ns > queue->until_ns)
			break;
		hand_over(queue, pending, handler, data);
	}
	keep_from(queue, done);
}
