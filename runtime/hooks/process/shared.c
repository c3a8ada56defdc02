#include "runtime/hooks/process/shared.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "runtime/hooks/process/process.h"

#define SEGMENT_CHUNKS 16
#define SEGMENT_SIZE (SEGMENT_CHUNKS * QP_ARENA_CHUNK_SIZE)
#define PAGE_SHIFT 12
/* What may wait for the recorder: 128 MiB, most of a second of nothing but calls. */
#define MAX_BACKLOG_PAGES (128 << 20 >> PAGE_SHIFT)
/* With this many chunks waiting, a thread that still has room keeps its own. */
#define CROWDED_CHUNKS 256
/* Mapped ahead of a seccomp filter, in a process that records and in one that is idle. */
#define SANDBOX_SEGMENTS 64
#define IDLE_SANDBOX_SEGMENTS 4
#define SILENCE_NS QP_SECOND
/* A recorder that has begun to judge a binary may have much debug information to read. */
#define VERDICT_SILENCE_NS (2 * QP_SECOND)
#define VERDICT_PATIENCE_NS (10 * QP_SECOND)
#define CHECK_PERIOD_NS (100 * QP_MS)

static struct {
	struct qp_control *control;
	struct qp_descriptor memfd;
	uint32_t capacity; /* in chunks */
	char *segments[QP_ARENA_MAX_CHUNKS / SEGMENT_CHUNKS];
	bool is_writable[QP_ARENA_MAX_CHUNKS / SEGMENT_CHUNKS];
	uint8_t pages[QP_ARENA_MAX_CHUNKS]; /* that each closed chunk uses */
} arena;

/* In a forked child: the nearest ancestor's block that a recorder sees, until it sees the child's.
 */
static struct qp_control *parents;

long qp_arena_call(long number, long a, long b, long c, long d)
{
	return qp_syscall(number, a, b, c, d);
}

/*
 * The mapping of the control block keeps the parent's lock, so the recorder waits for the child.
 * The descriptor goes first, which makes room for the child's own in a full table.
 */
static void leave_parents_arena(void)
{
	if (qp_descriptor_is_intact(&arena.memfd))
		qp_close(arena.memfd.fd);
	parents = arena.control;
	for (size_t i = 0; i < QP_ARENA_MAX_CHUNKS / SEGMENT_CHUNKS && arena.segments[i]; i++) {
		arena.segments[i] = NULL;
		arena.is_writable[i] = false;
	}
	arena.control = NULL;
	arena.memfd = (struct qp_descriptor){ .fd = -1 };
	arena.capacity = 0;
}

struct qp_control *qp_shared_create(void)
{
	static struct qp_control unshared;
	if (arena.control)
		leave_parents_arena();
	uint64_t size = QP_MIN(qp_file_size_limit(),
			       QP_ARENA_CONTROL_SIZE + QP_ARENA_MAX_CHUNKS * QP_ARENA_CHUNK_SIZE);
	int fd = (int)qp_syscall(SYS_memfd_create, QP_ARENA_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd >= 0 && size >= QP_ARENA_CONTROL_SIZE && qp_syscall(SYS_ftruncate, fd, size) == 0 &&
	    qp_syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ==
		    0 &&
	    qp_arena_lock(fd, QP_LOCK_PROCESS))
		arena.control =
			qp_map(fd, 0, QP_ARENA_CONTROL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED);
	if (!arena.control) {
		qp_close(fd);
		return memset(&unshared, 0, sizeof(unshared));
	}
	if (parents && QP_LOAD(parents->has_verdicts))
		qp_control_set_verdicts(arena.control, qp_control_verdicts(parents));
	arena.memfd = qp_descriptor_keep(fd);
	arena.capacity = (size - QP_ARENA_CONTROL_SIZE) / QP_ARENA_CHUNK_SIZE;
	return arena.control;
}

/* Returns 0, or an error as its number, negated. */
static int send_arena(int socket, uint64_t token)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} rights = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	memcpy(CMSG_DATA(&rights.header), &arena.memfd.fd, sizeof(int));
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &token, sizeof(token) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	struct timeval patience = { .tv_sec = 2 };
	qp_syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	int flags = MSG_NOSIGNAL | (qp_is_real_time() ? MSG_DONTWAIT : 0);
	long sent = qp_syscall(SYS_sendmsg, socket, &message, flags);
	return sent < 0 ? (int)sent : 0;
}

static bool has_inherited_socket(const struct qp_invitation *invitation)
{
	struct sockaddr_un address, peer = { 0 };
	socklen_t length = qp_invitation_address(invitation->socket, &address);
	socklen_t peer_length = sizeof(peer);
	return qp_syscall(SYS_getpeername, invitation->descriptor, &peer, &peer_length) == 0 &&
	       peer_length == length && memcmp(&peer, &address, length) == 0;
}

/* Returns a descriptor, or an error as its number, negated. */
static int connect_to_recorder(const struct qp_invitation *invitation)
{
	struct sockaddr_un address;
	socklen_t length = qp_invitation_address(invitation->socket, &address);
	int fd = (int)qp_syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int error = fd < 0 ? fd : (int)qp_syscall(SYS_connect, fd, &address, length);
	if (error)
		qp_close(fd);
	return error ? error : fd;
}

static int reach_recorder(const struct qp_invitation *invitation)
{
	if (has_inherited_socket(invitation))
		return send_arena(invitation->descriptor, invitation->token);
	int fd = connect_to_recorder(invitation);
	int error = fd < 0 ? fd : send_arena(fd, invitation->token);
	qp_close(fd);
	return error;
}

bool qp_shared_is_cut_off(void)
{
	const struct qp_invitation *invitation = &qp_process.control->invitation;
	if (has_inherited_socket(invitation))
		return false;
	int fd = connect_to_recorder(invitation);
	qp_close(fd);
	return fd == -ECONNREFUSED;
}

bool qp_shared_join(void)
{
	struct qp_control *control = qp_process.control;
	int error = !control->session ? 0
		    : arena.control   ? reach_recorder(&control->invitation)
				      : -ENOMEM;
	if (error && parents) {
		arena.capacity = 0;
		return true;
	}
	if (error)
		control->session = 0;
	qp_unmap(parents, QP_ARENA_CONTROL_SIZE);
	parents = NULL;
	return error != -EAGAIN;
}

void qp_shared_count_loss(uint64_t events)
{
	struct qp_control *control = parents ? parents : qp_process.control;
	QP_ADD(control->process.lost_events, events);
	if (qp_is_sandboxed())
		qp_control_note(control, QP_NOTE_SANDBOXED);
	else if (parents)
		qp_control_note(control, QP_NOTE_UNRECORDED_CHILD);
	if (parents)
		QP_STORE(parents->has_calls, true);
}

/* With the descriptor closed, the mapping before it can still be extended. */
static char *map_segment(uint32_t index)
{
	if (qp_descriptor_is_intact(&arena.memfd))
		return qp_reserve(arena.memfd.fd, QP_ARENA_CONTROL_SIZE + index * SEGMENT_SIZE,
				  SEGMENT_SIZE, MAP_SHARED);
	char *previous_end = index ? arena.segments[index - 1] + SEGMENT_SIZE
				   : (char *)arena.control + QP_ARENA_CONTROL_SIZE;
	char *both = qp_remap(previous_end - QP_MAX_PAGE_SIZE, 0, QP_MAX_PAGE_SIZE + SEGMENT_SIZE);
	qp_unmap(both, QP_MAX_PAGE_SIZE);
	return both ? both + QP_MAX_PAGE_SIZE : NULL;
}

static bool map_segments_up_to(uint32_t last)
{
	for (uint32_t i = 0; !QP_LOAD(arena.segments[last]); i++) {
		if (QP_LOAD(arena.segments[i]))
			continue;
		char *segment = map_segment(i);
		if (!segment)
			return false;
		qp_process_keep_from_children(segment, SEGMENT_SIZE);
		if (!QP_SWAP_IF(arena.segments[i], NULL, segment))
			qp_unmap(segment, SEGMENT_SIZE);
	}
	return true;
}

void qp_shared_before_sandbox(void)
{
	uint32_t wanted =
		QP_LOAD(qp_process.control->session) ? SANDBOX_SEGMENTS : IDLE_SANDBOX_SEGMENTS;
	if (arena.capacity)
		map_segments_up_to(QP_MIN(wanted - 1, (arena.capacity - 1) / SEGMENT_CHUNKS));
}

static struct qp_chunk *chunk_at(uint32_t index)
{
	uint32_t segment = index / SEGMENT_CHUNKS;
	if (!QP_LOAD(arena.is_writable[segment])) {
		if (!map_segments_up_to(segment) ||
		    !qp_make_writable(arena.segments[segment], SEGMENT_SIZE))
			return NULL;
		QP_STORE(arena.is_writable[segment], true);
	}
	return (void *)(arena.segments[segment] + index % SEGMENT_CHUNKS * QP_ARENA_CHUNK_SIZE);
}

static bool recorder_is_silent_for(uint64_t ns)
{
	return qp_process_now_ns() > QP_LOAD(qp_process.control->heartbeat_ns) + ns;
}

/* Asking the kernel takes system calls, so a recent heartbeat is taken as proof of life. */
static bool recorder_was_killed(void)
{
	if (parents)
		return !QP_LOAD(parents->session);
	return QP_LOAD(arena.control->recorder_has_lock) &&
	       recorder_is_silent_for(CHECK_PERIOD_NS) && qp_descriptor_is_intact(&arena.memfd) &&
	       !qp_arena_is_locked(arena.memfd.fd, QP_LOCK_RECORDER);
}

/* If the recorder was killed, gives the memory back and lets the process go idle. */
static bool recorder_is_gone(void)
{
	struct qp_control *control = qp_process.control;
	uint32_t session = QP_LOAD(control->session);
	if (!session)
		return true;
	if (!recorder_was_killed())
		return false;
	if (QP_SWAP_IF(control->session, session, 0)) {
		qp_control_set_paused(control, false, 0);
		qp_arena_release(arena.memfd.fd, control, arena.capacity);
	}
	return true;
}

void qp_shared_check_recorder(void)
{
	static uint64_t due_ns;
	uint64_t now_ns = qp_time_ns(CLOCK_MONOTONIC_COARSE);
	if (now_ns < QP_LOAD(due_ns))
		return;
	QP_STORE(due_ns, now_ns + CHECK_PERIOD_NS);
	recorder_is_gone();
}

/* The lowest free chunk is the one most likely to be in the cache still. */
struct qp_chunk *qp_shared_take_chunk(bool is_needed, uint32_t *index)
{
	struct qp_control *control = qp_process.control;
	if (recorder_is_gone())
		return NULL;
	uint32_t max_backlog = is_needed ? MAX_BACKLOG_PAGES : CROWDED_CHUNKS;
	for (uint32_t i = 0, backlog = 0; i < arena.capacity && backlog < max_backlog; i++) {
		uint8_t state = QP_LOAD(control->chunk_states[i]);
		if (state == QP_CHUNK_CLOSED)
			backlog += is_needed ? arena.pages[i] : 1;
		if (state != QP_CHUNK_FREE)
			continue;
		struct qp_chunk *chunk = chunk_at(i);
		if (!chunk)
			return NULL;
		if (!QP_SWAP_IF(control->chunk_states[i], QP_CHUNK_FREE, QP_CHUNK_TAKEN))
			continue;
		for (uint32_t count; (count = QP_LOAD(control->chunk_count)) <= i;)
			QP_SWAP_IF(control->chunk_count, count, i + 1);
		*chunk = (struct qp_chunk){ .size = QP_ARENA_CHUNK_SIZE,
					    .sequence = QP_ADD(control->sequence, 1) - 1 };
		*index = i;
		return chunk;
	}
	return NULL;
}

bool qp_shared_await_recorder(void)
{
	if (recorder_is_gone() || !arena.capacity || recorder_is_silent_for(SILENCE_NS))
		return false;
	qp_sleep(QP_MS);
	return true;
}

static bool may_get_verdicts(void)
{
	bool is_under_way = QP_LOAD(qp_process.control->verdict_wait) == QP_VERDICTS_UNDER_WAY;
	return !parents && !recorder_is_gone() &&
	       !recorder_is_silent_for(is_under_way ? VERDICT_PATIENCE_NS : VERDICT_SILENCE_NS);
}

void qp_shared_await_verdicts(void)
{
	struct qp_control *control = qp_process.control;
	uint64_t give_up_ns = qp_process_now_ns() + VERDICT_PATIENCE_NS;
	QP_STORE(control->verdict_wait, QP_VERDICTS_AWAITED);
	uint32_t request = QP_ADD(control->unjudged_modules, 1);
	while ((int32_t)(QP_LOAD(control->answered_modules) - request) < 0 && may_get_verdicts() &&
	       qp_process_now_ns() < give_up_ns)
		qp_sleep(QP_MS);
	QP_STORE(control->verdict_wait, QP_VERDICTS_NOT_AWAITED);
}

void qp_shared_open_chunk(uint32_t index)
{
	QP_STORE(arena.control->chunk_states[index], QP_CHUNK_OPEN);
}

void qp_shared_close_chunk(uint32_t index, size_t used)
{
	arena.pages[index] = (uint8_t)(1 + (used >> PAGE_SHIFT));
	QP_STORE(arena.control->chunk_states[index], QP_CHUNK_CLOSED);
}
