#include "runtime/recorder/perf/rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "runtime/recorder/clock.h"
#include "runtime/recorder/cpus.h"
#include "runtime/recorder/perf/proc.h"
#include "runtime/recorder/perf/ring_budget.h"

#define MAX_HALVINGS 9
#define LARGEST_RECORD UINT16_MAX

struct ring {
	int lane, cpu;
	int owner; /* an event that never fires; unlike the target's events it never hangs up */
	struct perf_event_mmap_page *page;
	const unsigned char *data;
	size_t size;
	uint64_t next_tail, opened_ns;
	int64_t clock_offset_ns; /* perf knows no time namespace */
	uint64_t known_until_ns; /* the time of the last record, or the end of the last loss */
};

struct event {
	int fd, lane, cpu;
};

/* What qp_rings_add() was asked for, kept for the CPUs that come online later. */
struct request {
	int lane;
	struct perf_event_attr event;
	GHashTable *pids; /* the process and its offspring; NULL for every thread */
};

struct cpu {
	bool is_open;
	uint64_t generation; /* when it was opened */
};

struct pending {
	uint64_t time_ns;
	uint64_t position;
	struct ring *ring;
};

struct qp_rings {
	struct qp_ring_layout *lanes;
	size_t *sizes; /* of each lane's rings, by the budget */
	int lane_count;
	unsigned halvings; /* of those sizes, where the user's other rings leave too little */
	bool system_wide;
	GArray *rings, *events, *requests, *cpus, *pending; /* of the structs of those names */
	char *change_mark; /* of the CPUs; NULL while one that is online is not open */
	uint64_t checked_ns;
	int epoll, timer;
	uint64_t unwrapped[LARGEST_RECORD / sizeof(uint64_t) + 1];
};

static void set_layout(struct perf_event_attr *event, const struct qp_ring_layout *lane)
{
	event->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			     (lane->raw ? PERF_SAMPLE_RAW : 0) |
			     (lane->user_registers ? PERF_SAMPLE_REGS_USER : 0) |
			     (lane->user_stack_bytes ? PERF_SAMPLE_STACK_USER : 0);
	event->sample_regs_user = lane->user_registers;
	event->sample_stack_user = lane->user_stack_bytes;
	event->sample_id_all = true;
	event->use_clockid = true;
	event->clockid = CLOCK_MONOTONIC;
}

/* Returns 0 or an error number. */
static int map_ring(struct ring *ring, bool system_wide)
{
	struct perf_event_attr event = { QP_SOFTWARE_EVENT(DUMMY), .disabled = true,
					 .exclude_kernel = true, .watermark = true,
					 .wakeup_watermark = ring->size / 4 };
	set_layout(&event, &(struct qp_ring_layout){ 0 });
	ring->owner = qp_perf_open(&event, system_wide ? QP_EVERY_THREAD : 0, ring->cpu);
	if (ring->owner < 0)
		return errno;
	ring->page = mmap(NULL, ring->size + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
			  ring->owner, 0);
	if (ring->page == MAP_FAILED) {
		close(ring->owner);
		return ENOMEM;
	}
	ring->data = (unsigned char *)ring->page + getpagesize();
	ring->opened_ns = ring->known_until_ns = qp_now_ns();
	return 0;
}

static void unmap_ring(void *data)
{
	struct ring *ring = data;
	munmap(ring->page, ring->size + getpagesize());
	close(ring->owner);
}

static void close_event(void *data)
{
	close(((struct event *)data)->fd);
}

static void clear_request(void *data)
{
	g_clear_pointer(&((struct request *)data)->pids, g_hash_table_unref);
}

static void close_cpu(struct qp_rings *rings, int cpu)
{
	for (guint i = rings->events->len; i--;)
		if (g_array_index(rings->events, struct event, i).cpu == cpu)
			g_array_remove_index(rings->events, i);
	for (guint i = rings->rings->len; i--;)
		if (g_array_index(rings->rings, struct ring, i).cpu == cpu)
			g_array_remove_index(rings->rings, i);
	g_array_index(rings->cpus, struct cpu, cpu).is_open = false;
}

/* Returns 0 or an error number, which is ENODEV if the CPU is offline. */
static int map_cpu(struct qp_rings *rings, int cpu, unsigned halvings)
{
	g_array_index(rings->cpus, struct cpu, cpu) = (struct cpu){ true, qp_cpu_generation(cpu) };
	for (int lane = 0; lane < rings->lane_count; lane++) {
		struct ring ring = { lane, cpu, .clock_offset_ns = qp_own_clock_offset_ns(),
				     .size = MAX(rings->sizes[lane] >> halvings,
						 qp_ring_smallest_size(&rings->lanes[lane])) };
		int failure = map_ring(&ring, rings->system_wide);
		if (failure) {
			close_cpu(rings, cpu);
			/* A container's list may name CPUs that the kernel does not have. */
			return failure == EINVAL && rings->rings->len ? ENODEV : failure;
		}
		g_array_append_val(rings->rings, ring);
		epoll_ctl(rings->epoll, EPOLL_CTL_ADD, ring.owner,
			  &(struct epoll_event){ .events = EPOLLIN });
	}
	return 0;
}

static int map_online_cpus(struct qp_rings *rings, const GArray *online)
{
	g_array_set_size(rings->rings, 0);
	for (int cpu = 0; cpu < (int)online->len; cpu++) {
		int failure =
			g_array_index(online, bool, cpu) ? map_cpu(rings, cpu, rings->halvings) : 0;
		if (failure == ENODEV)
			g_clear_pointer(&rings->change_mark, g_free);
		else if (failure)
			return failure;
	}
	return 0;
}

static int map_rings(struct qp_rings *rings)
{
	rings->checked_ns = qp_now_ns();
	rings->change_mark = qp_cpus_change_mark();
	g_autoptr(GArray) online = qp_cpus_online();
	g_array_set_size(rings->cpus, online->len);
	unsigned count = 0;
	for (guint cpu = 0; cpu < online->len; cpu++)
		count += g_array_index(online, bool, cpu);
	qp_ring_budget_take(rings->lanes, rings->lane_count, MAX(count, 1), rings->sizes);
	int failure;
	while ((failure = map_online_cpus(rings, online)) == ENOMEM &&
	       rings->halvings < MAX_HALVINGS)
		rings->halvings++;
	return failure;
}

struct qp_rings *qp_rings_create(const struct qp_ring_layout *lanes, int count, bool system_wide,
				 GError **error)
{
	struct qp_rings *rings = g_new0(struct qp_rings, 1);
	rings->lanes = g_memdup2(lanes, count * sizeof(*lanes));
	rings->sizes = g_new(size_t, count);
	rings->lane_count = count;
	rings->system_wide = system_wide;
	rings->requests = g_array_new(false, false, sizeof(struct request));
	rings->cpus = g_array_new(false, true, sizeof(struct cpu));
	rings->rings = g_array_new(false, false, sizeof(struct ring));
	rings->events = g_array_new(false, false, sizeof(struct event));
	rings->pending = g_array_new(false, false, sizeof(struct pending));
	g_array_set_clear_func(rings->rings, unmap_ring);
	g_array_set_clear_func(rings->events, close_event);
	g_array_set_clear_func(rings->requests, clear_request);
	rings->epoll = epoll_create1(EPOLL_CLOEXEC);
	rings->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	epoll_ctl(rings->epoll, EPOLL_CTL_ADD, rings->timer,
		  &(struct epoll_event){ .events = EPOLLIN });

	int failure = map_rings(rings);
	if (!failure)
		return rings;
	if (failure == ENOMEM)
		qp_fail(error, "cannot lock memory for perf's buffers; raise `ulimit -l`");
	else
		qp_perf_fail(error, failure, system_wide ? 0 : 2);
	qp_rings_destroy(rings);
	return NULL;
}

void qp_rings_destroy(struct qp_rings *rings)
{
	if (!rings)
		return;
	for (guint i = rings->events->len; i--;)
		g_array_remove_index(rings->events, i);
	close(rings->timer);
	close(rings->epoll);
	g_array_unref(rings->events);
	g_array_unref(rings->rings);
	g_array_unref(rings->pending);
	g_array_unref(rings->requests);
	g_array_unref(rings->cpus);
	qp_ring_budget_give_back(rings->sizes, rings->lane_count);
	g_free(rings->change_mark);
	g_free(rings->sizes);
	g_free(rings->lanes);
	g_free(rings);
}

/* To the rings from `first` on. Returns 0 or an error number. */
static int add_thread(struct qp_rings *rings, guint first, struct request *request, pid_t tid)
{
	for (guint i = first; i < rings->rings->len; i++) {
		const struct ring *ring = &g_array_index(rings->rings, struct ring, i);
		if (ring->lane != request->lane)
			continue;
		int fd = qp_perf_open(&request->event, tid, ring->cpu);
		if (fd < 0 && errno == ENODEV) /* the next drain finds it offline */
			continue;
		if (fd < 0)
			return errno == ESRCH ? 0 : errno;
		struct event opened = { fd, ring->lane, ring->cpu };
		g_array_append_val(rings->events, opened);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) < 0)
			return errno;
	}
	return 0;
}

/*
 * Tasks that inherited all of each other's events swap them at a switch, to save time. A short
 * thread would then take the progress of its parent's timer to the grave. One event that is not
 * inherited prevents that for the thread's children.
 */
static void keep_timers_apart(struct qp_rings *rings, pid_t tid)
{
	struct perf_event_attr event = { QP_SOFTWARE_EVENT(DUMMY), .exclude_kernel = true };
	struct event opened = { qp_perf_open(&event, tid, -1), .lane = -1, .cpu = -1 };
	if (opened.fd >= 0)
		g_array_append_val(rings->events, opened);
}

static bool add_process(struct qp_rings *rings, struct request *request, pid_t pid, GError **error)
{
	const struct perf_event_attr *event = &request->event;
	int failure = 0;
	g_hash_table_add(request->pids, GINT_TO_POINTER(pid));
	g_autoptr(GArray) tids = qp_proc_threads(pid);
	for (guint i = 0; i < tids->len && !failure; i++) {
		if (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CPU_CLOCK)
			keep_timers_apart(rings, g_array_index(tids, pid_t, i));
		failure = add_thread(rings, 0, request, g_array_index(tids, pid_t, i));
	}
	return !failure || qp_perf_fail(error, failure, event->exclude_kernel ? 2 : 1);
}

bool qp_rings_add(struct qp_rings *rings, int lane, struct perf_event_attr event, pid_t pid,
		  GError **error)
{
	set_layout(&event, &rings->lanes[lane]);
	g_array_append_vals(rings->requests, &(struct request){ .lane = lane, .event = event }, 1);
	struct request *request =
		&g_array_index(rings->requests, struct request, rings->requests->len - 1);
	if (pid == QP_EVERY_THREAD) {
		int failure = add_thread(rings, 0, request, pid);
		return !failure || qp_perf_fail(error, failure, 0);
	}
	request->event.inherit = true;
	request->pids = g_hash_table_new(NULL, NULL);
	return !pid || add_process(rings, request, pid, error);
}

void qp_rings_follow(struct qp_rings *rings, pid_t pid)
{
	g_autoptr(GError) error = NULL;
	for (guint i = 0; i < rings->requests->len && !error; i++) {
		struct request *request = &g_array_index(rings->requests, struct request, i);
		if (request->pids && !g_hash_table_contains(request->pids, GINT_TO_POINTER(pid)))
			add_process(rings, request, pid, &error);
	}
	if (error)
		qp_warn("some events of process %d are left out: %s", pid, error->message);
}

void qp_rings_set_enabled(struct qp_rings *rings, int lane, bool enabled)
{
	for (guint i = 0; i < rings->requests->len; i++) {
		struct request *request = &g_array_index(rings->requests, struct request, i);
		if (request->lane == lane)
			request->event.disabled = !enabled;
	}
	for (guint i = 0; i < rings->events->len; i++) {
		const struct event *event = &g_array_index(rings->events, struct event, i);
		if (event->lane == lane)
			ioctl(event->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

int qp_rings_fd(const struct qp_rings *rings)
{
	return rings->epoll;
}

void qp_rings_wake_after(struct qp_rings *rings, uint64_t ns)
{
	timerfd_settime(rings->timer, 0, &(struct itimerspec){ .it_value = qp_timespec(ns) }, NULL);
}

/* Records are made of 64-bit words, so none of these straddles the ring's end. */
static const void *word_at(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

static uint64_t time_at(const struct ring *ring, uint64_t position)
{
	const struct perf_event_header *header = word_at(ring, position);
	size_t offset = header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8;
	return *(const uint64_t *)word_at(ring, position + offset) +
	       (uint64_t)ring->clock_offset_ns;
}

/* Later records stay, or one could come out before its cause on a ring that was already read. */
static void collect(struct qp_rings *rings, struct ring *ring, uint64_t until_ns)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t previous_ns = ring->known_until_ns;
	while (ring->next_tail < head) {
		const struct perf_event_header *header = word_at(ring, ring->next_tail);
		struct pending pending = { time_at(ring, ring->next_tail), ring->next_tail, ring };
		if (header->type == PERF_RECORD_LOST)
			pending.time_ns = previous_ns;
		else if (pending.time_ns > until_ns)
			break;
		previous_ns = pending.time_ns;
		g_array_append_val(rings->pending, pending);
		ring->next_tail += header->size;
	}
}

static void parse_sample(struct qp_perf_record *record, const struct qp_ring_layout *lane)
{
	const uint64_t *at = (const uint64_t *)record->body + 2;
	if (lane->raw) {
		record->raw = (const unsigned char *)at + sizeof(uint32_t);
		at += (sizeof(uint32_t) + *(const uint32_t *)at) / sizeof(*at);
	}
	if (lane->user_registers) {
		uint64_t abi = *at++;
		if (abi == PERF_SAMPLE_REGS_ABI_64)
			record->registers = at;
		if (abi != PERF_SAMPLE_REGS_ABI_NONE)
			at += __builtin_popcountll(lane->user_registers);
	}
	if (lane->user_stack_bytes && *at) {
		record->stack = (const unsigned char *)(at + 1);
		record->stack_size = at[1 + *at / sizeof(*at)];
	}
}

static struct qp_perf_record parse(struct qp_rings *rings, const struct pending *pending)
{
	struct ring *ring = pending->ring;
	const struct perf_event_header *header = word_at(ring, pending->position);
	size_t before_end = ring->size - (pending->position & (ring->size - 1));
	if (header->size > before_end) {
		char *rest = mempcpy(rings->unwrapped, header, before_end);
		memcpy(rest, ring->data, header->size - before_end);
		header = (const void *)rings->unwrapped;
	}
	struct qp_perf_record record = { .type = header->type,
					 .misc = header->misc,
					 .lane = ring->lane,
					 .cpu = ring->cpu,
					 .time_ns = pending->time_ns,
					 .body = header + 1,
					 .body_size = header->size - sizeof(*header) };
	const int32_t *ids = (const void *)((const char *)header + header->size - 16);
	if (record.type == PERF_RECORD_SAMPLE) {
		ids = record.body;
		parse_sample(&record, &rings->lanes[ring->lane]);
	} else if (record.type == PERF_RECORD_LOST) {
		record.lost = ((const uint64_t *)record.body)[1];
		record.until_ns = MAX(time_at(ring, pending->position), record.time_ns);
	}
	record.pid = ids[0];
	record.tid = ids[1];
	ring->known_until_ns = MAX(record.time_ns, record.until_ns);
	return record;
}

/*
 * The kernel tells of a loss only with its next record, which may come after the watermark has
 * passed. So a ring that was full and has nothing more to give is taken to be losing.
 */
static void release(struct qp_rings *rings, struct ring *ring, qp_perf_handler *handler, void *data)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	size_t room = ring->size - (head - ring->page->data_tail);
	__atomic_store_n(&ring->page->data_tail, ring->next_tail, __ATOMIC_RELEASE);
	if (head != ring->next_tail || room > 512 + rings->lanes[ring->lane].user_stack_bytes)
		return;
	struct qp_perf_record loss = { .type = PERF_RECORD_LOST,
				       .lane = ring->lane,
				       .cpu = ring->cpu,
				       .time_ns = ring->known_until_ns,
				       .until_ns = qp_now_ns() };
	ring->known_until_ns = loss.until_ns;
	handler(&loss, data);
}

static int compare_times(const void *left, const void *right)
{
	const struct pending *a = left, *b = right;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* A child that was unknown when a late CPU was opened neither inherited its events nor got them. */
static void add_to_later_rings(struct qp_rings *rings, struct request *request, pid_t child,
			       uint64_t forked_ns)
{
	guint first = rings->rings->len;
	while (first && g_array_index(rings->rings, struct ring, first - 1).opened_ns > forked_ns)
		first--;
	if (first == rings->rings->len)
		return;
	g_autoptr(GArray) tids = qp_proc_threads(child);
	for (guint i = 0; i < tids->len; i++)
		if (add_thread(rings, first, request, g_array_index(tids, pid_t, i)))
			qp_warn("some events of process %d are left out on a new CPU", child);
}

static void follow_offspring(struct qp_rings *rings, const struct qp_perf_record *record)
{
	const struct qp_perf_task *task = record->body;
	if ((record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    task->pid != task->tid)
		return;
	for (guint i = 0; i < rings->requests->len; i++) {
		struct request *request = &g_array_index(rings->requests, struct request, i);
		GHashTable *pids = request->pids;
		if (pids && record->type == PERF_RECORD_EXIT)
			g_hash_table_remove(pids, GINT_TO_POINTER(task->pid));
		else if (pids && g_hash_table_contains(pids, GINT_TO_POINTER(task->parent_pid)) &&
			 g_hash_table_add(pids, GINT_TO_POINTER(task->pid)))
			add_to_later_rings(rings, request, (pid_t)task->pid, record->time_ns);
	}
}

/* All threads are listed first, or a new one could both inherit the event and be given it. */
static int repeat_request(struct qp_rings *rings, guint first_ring, struct request *request)
{
	if (!request->pids)
		return add_thread(rings, first_ring, request, QP_EVERY_THREAD);
	g_autoptr(GArray) tids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GList) pids = g_hash_table_get_keys(request->pids);
	for (GList *pid = pids; pid; pid = pid->next) {
		g_autoptr(GArray) more = qp_proc_threads(GPOINTER_TO_INT(pid->data));
		g_array_append_vals(tids, more->data, more->len);
	}
	int failure = 0;
	for (guint i = 0; i < tids->len && !failure; i++)
		failure = add_thread(rings, first_ring, request, g_array_index(tids, pid_t, i));
	return failure;
}

static int open_late_cpu(struct qp_rings *rings, int cpu)
{
	guint first_ring = rings->rings->len;
	int failure = ENOMEM;
	for (unsigned halvings = rings->halvings; failure == ENOMEM && halvings <= MAX_HALVINGS;)
		failure = map_cpu(rings, cpu, halvings++);
	for (guint i = 0; i < rings->requests->len && !failure; i++)
		failure = repeat_request(rings, first_ring,
					 &g_array_index(rings->requests, struct request, i));
	if (failure)
		close_cpu(rings, cpu);
	return failure;
}

/*
 * The kernel ends a CPU's own events for good when it goes offline, while those of a thread carry
 * on when it returns. Returns whether records of the CPU may be missing since the last check.
 */
static bool follow_cpu(struct qp_rings *rings, int cpu, bool is_online)
{
	const struct cpu *state = &g_array_index(rings->cpus, struct cpu, cpu);
	bool has_ended = state->is_open && rings->system_wide &&
			 (!is_online || state->generation != qp_cpu_generation(cpu));
	if (has_ended)
		close_cpu(rings, cpu);
	if (!is_online || state->is_open)
		return has_ended;
	int failure = open_late_cpu(rings, cpu);
	if (failure)
		g_clear_pointer(&rings->change_mark, g_free);
	return has_ended || failure != ENODEV;
}

static void follow_cpus(struct qp_rings *rings, qp_perf_handler *handler, void *data)
{
	struct qp_perf_record loss = { .type = PERF_RECORD_LOST, .time_ns = rings->checked_ns };
	rings->checked_ns = qp_now_ns();
	g_autofree char *old_mark = rings->change_mark;
	rings->change_mark = qp_cpus_change_mark();
	if (g_strcmp0(old_mark, rings->change_mark) == 0)
		return;
	g_autoptr(GArray) online = qp_cpus_online();
	for (; loss.cpu < (int)MIN(online->len, rings->cpus->len); loss.cpu++) {
		if (!follow_cpu(rings, loss.cpu, g_array_index(online, bool, loss.cpu)))
			continue;
		loss.until_ns = qp_now_ns();
		for (loss.lane = 0; loss.lane < rings->lane_count; loss.lane++)
			handler(&loss, data);
	}
}

void qp_rings_drain(struct qp_rings *rings, qp_perf_handler *handler, void *data)
{
	uint64_t now = qp_now_ns();
	g_array_set_size(rings->pending, 0);
	for (guint i = 0; i < rings->rings->len; i++)
		collect(rings, &g_array_index(rings->rings, struct ring, i), now);
	g_array_sort(rings->pending, compare_times); /* stable */
	for (guint i = 0; i < rings->pending->len; i++) {
		struct qp_perf_record record =
			parse(rings, &g_array_index(rings->pending, struct pending, i));
		follow_offspring(rings, &record);
		handler(&record, data);
	}
	for (guint i = 0; i < rings->rings->len; i++)
		release(rings, &g_array_index(rings->rings, struct ring, i), handler, data);
	follow_cpus(rings, handler, data);
}
