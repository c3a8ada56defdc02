/*
 * The memory that a process shares with a recorder: a sealed memfd, with this control block and
 * then the chunks. It has no name in any file system, so nothing is ever left behind. Neither
 * side trusts what it reads here with its own memory safety.
 */
#pragma once
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "runtime/hooks/patch_state.h"
#include "runtime/hooks/verdicts.h"
#include "tracepoints/packed/blocks.h"
#include "tracepoints/symbols/patterns.h"

#define QP_ARENA_NAME "qprof"
#define QP_ARENA_MAGIC 0xe1f071f1U
#define QP_ARENA_VERSION 2
#define QP_ARENA_CHUNK_SIZE ((size_t)128 * 1024)
/* The control block, and from this offset the verdicts. */
#define QP_ARENA_CONTROL_SIZE ((size_t)256 * 1024)
#define QP_ARENA_VERDICTS_OFFSET ((size_t)88 * 1024)
#define QP_ARENA_MAX_CHUNKS 32768
#define QP_PATTERNS_SIZE 8192

/* "SOCKET:TOKEN:DESCRIPTOR:PID:CLOCK_OFFSET:FLAGS", all in hexadecimal: a struct qp_invitation. */
#define QP_RECORDER_VARIABLE "QPROF_RECORDER"
/* "PATTERN=NANOSECONDS,..." */
#define QP_SLOWER_THAN_VARIABLE "QPROF_RECORDER_SLOWER_THAN"
#define QP_CALL_RATE_VARIABLE "QPROF_RECORDER_CALL_RATE"

/* Each side locks a byte of the memfd. The kernel lets go when that side dies or calls exec. */
enum qp_arena_lock {
	QP_LOCK_PROCESS,
	QP_LOCK_RECORDER,
};

enum qp_route {
	QP_ROUTE_NONE,
	QP_ROUTE_FILE,
	QP_ROUTE_EVENTS,
	QP_ROUTE_ARENA,
};

enum qp_chunk_state {
	QP_CHUNK_FREE,
	QP_CHUNK_TAKEN,
	QP_CHUNK_OPEN, /* its header is written */
	QP_CHUNK_CLOSED,
};

enum qp_recording_flag {
	QP_RECORDING_SELF_SOURCE = 1,
	QP_RECORDING_PER_EVENT = 2,
	QP_RECORDING_SUSPENDED = 4, /* from its start; only in an invitation */
	QP_RECORDING_CHOSE_BUDGET = 8,
	QP_RECORDING_DETAILED_PATTERNS = 16, /* only the recorder can compare all that they have */
};

/* Whether a thread that loads a binary is waiting for the recorder's verdicts on it. */
enum qp_verdict_wait {
	QP_VERDICTS_NOT_AWAITED,
	QP_VERDICTS_AWAITED,
	QP_VERDICTS_UNDER_WAY, /* the recorder has seen the request, and is reading names */
};

/* How a new process finds the recorder: it sends the token and its memfd to the socket. */
struct qp_invitation {
	uint64_t socket, token;
	int32_t descriptor; /* inherited and connected, for other network namespaces; or 0 */
	int32_t recorder;
	int64_t clock_offset_ns; /* of the recorder's time namespace, whose clock a recording has */
};

struct qp_settings {
	uint32_t flags;
	uint32_t max_depth;
	uint64_t min_duration_ns;
	/* For patchable sites: see budget_text.h. Calls a second, or 0 for any number. */
	uint32_t budget, max_call_rate;
	/* Separated by commas. The last byte of each is never written. */
	char include[QP_PATTERNS_SIZE], exclude[QP_PATTERNS_SIZE], slower_than[QP_PATTERNS_SIZE];
	char keep[QP_PATTERNS_SIZE];
};

static inline struct qp_patterns qp_settings_patterns(const struct qp_settings *settings)
{
	return (struct qp_patterns){ settings->include, settings->exclude, settings->slower_than,
				     settings->keep };
}

struct qp_control {
	uint32_t magic, version;
	/* 0 while idle. Any change makes each thread look at the rest again. */
	uint32_t gate;
	uint32_t gate_count;
	uint32_t own_route; /* where events go while there is no recorder */
	uint32_t session;   /* 0: no recorder */
	uint32_t session_count;
	uint32_t recorder_has_lock;
	uint32_t paused, pause_count;
	uint64_t paused_ns;
	struct qp_invitation invitation;

	_Alignas(128) struct qp_process_block process;
	uint64_t heartbeat_ns; /* the recorder's */
	uint64_t sequence;     /* of the next chunk */
	uint64_t slow_calls, late_calls;
	int64_t waiting_events; /* of signal handlers, which a crash now would lose */
	uint32_t has_calls;
	uint32_t notes;        /* a bit for each enum qp_packed_note that holds for the process */
	uint32_t chunk_count;  /* that were ever taken */
	uint32_t has_verdicts; /* never set in a block that is not part of an arena */
	uint32_t unjudged_modules; /* grows when a hook finds no verdicts for a binary */
	uint32_t answered_modules; /* the recorder's copy of that, once it has given its verdicts */
	uint32_t verdict_wait;     /* an enum qp_verdict_wait */

	struct qp_pattern_set matched;
	struct qp_settings settings;
	uint8_t chunk_states[QP_ARENA_MAX_CHUNKS];
	struct qp_patch_state patching;
};

_Static_assert(sizeof(struct qp_control) <= QP_ARENA_VERDICTS_OFFSET, "the control block must fit");
_Static_assert(QP_ARENA_VERDICTS_OFFSET + sizeof(struct qp_verdicts) <= QP_ARENA_CONTROL_SIZE,
	       "the verdicts must fit");

static inline struct qp_verdicts *qp_control_verdicts(struct qp_control *control)
{
	return (void *)((char *)control + QP_ARENA_VERDICTS_OFFSET);
}

/* The block is an arena's. Takes effect at the next gate. */
static inline void qp_control_set_verdicts(struct qp_control *control,
					   const struct qp_verdicts *verdicts)
{
	qp_verdicts_copy(qp_control_verdicts(control), verdicts);
	QP_STORE(control->has_verdicts, true);
}

static inline void qp_control_announce(struct qp_control *control)
{
	QP_STORE(control->gate, QP_ADD(control->gate_count, 2) | 1);
}

/* Has this and any later recording of the process say so. */
static inline void qp_control_note(struct qp_control *control, enum qp_packed_note note)
{
	uint32_t bit = 1U << note;
	if (!(__atomic_fetch_or(&control->notes, bit, __ATOMIC_SEQ_CST) & bit) &&
	    QP_LOAD(control->gate))
		qp_control_announce(control);
}

static inline void qp_control_set_paused(struct qp_control *control, bool paused, uint64_t now_ns)
{
	if (paused && !QP_LOAD(control->paused)) {
		QP_STORE(control->paused_ns, now_ns);
		QP_ADD(control->pause_count, 1);
	}
	QP_STORE(control->paused, paused);
	qp_control_announce(control);
}

/* Makes a system call. Each side has its own, since the hooks must not call libc. */
long qp_arena_call(long number, long a, long b, long c, long d);

static inline bool qp_arena_lock(int fd, enum qp_arena_lock which)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = which, .l_len = 1 };
	return qp_arena_call(SYS_fcntl, fd, F_OFD_SETLK, (long)&lock, 0) == 0;
}

static inline bool qp_arena_is_locked(int fd, enum qp_arena_lock which)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = which, .l_len = 1 };
	return qp_arena_call(SYS_fcntl, fd, F_OFD_GETLK, (long)&lock, 0) != 0 ||
	       lock.l_type != F_UNLCK;
}

static inline void qp_arena_discard(int fd, uint32_t first, uint32_t count)
{
	qp_arena_call(SYS_fallocate, fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		      (long)(QP_ARENA_CONTROL_SIZE + first * QP_ARENA_CHUNK_SIZE),
		      (long)(count * QP_ARENA_CHUNK_SIZE));
}

/* Gives the chunks' memory back, but for those from which a thread may yet copy to its file. */
static inline void qp_arena_release(int fd, struct qp_control *control, uint32_t capacity)
{
	if (QP_LOAD(control->own_route) != QP_ROUTE_FILE) {
		qp_arena_discard(fd, 0, capacity);
		return;
	}
	for (uint32_t i = 0; i < capacity && i < QP_LOAD(control->chunk_count); i++) {
		if (!QP_SWAP_IF(control->chunk_states[i], QP_CHUNK_FREE, QP_CHUNK_TAKEN) &&
		    !QP_SWAP_IF(control->chunk_states[i], QP_CHUNK_CLOSED, QP_CHUNK_TAKEN))
			continue;
		qp_arena_discard(fd, i, 1);
		QP_STORE(control->chunk_states[i], QP_CHUNK_FREE);
	}
}

/* An abstract address, which leaves no file. Returns its length. */
static inline socklen_t qp_invitation_address(uint64_t socket, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ AF_UNIX, "\0qprof-" };
	char *at = address->sun_path + sizeof("qprof-");
	for (int shift = 60; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[socket >> shift & 15];
	return (socklen_t)(at - (char *)address);
}
