#include "runtime/hooks/system/system.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/hooks/system/libc.h"
#include "tracepoints/time_namespace.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number) - 1))
/* Filling in this much takes no longer than exempting it from mlockall(). */
#define SMALL_MAPPING (16 * 1024)

static int64_t namespace_offset_ns;

static void *as_memory(long result)
{
	return result < 0 ? NULL : (void *)result;
}

void *qp_map(int fd, uint64_t offset, size_t size, int protection, int flags)
{
	return as_memory(qp_syscall(SYS_mmap, NULL, size, protection, flags, fd, offset));
}

void *qp_reserve(int fd, uint64_t offset, size_t size, int flags)
{
	void *memory = qp_map(fd, offset, size, PROT_NONE, flags);
	if (memory)
		qp_syscall(SYS_munlock, memory, size);
	return memory;
}

bool qp_make_writable(void *memory, size_t size)
{
	return qp_syscall(SYS_mprotect, memory, size, PROT_READ | PROT_WRITE) == 0;
}

void *qp_allocate(size_t size)
{
	if (size <= SMALL_MAPPING)
		return qp_map(-1, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
	void *memory = qp_reserve(-1, 0, size, MAP_PRIVATE | MAP_ANONYMOUS);
	if (!memory || !qp_make_writable(memory, size)) {
		qp_unmap(memory, size);
		return NULL;
	}
	/* It is touched sparsely, and clearing a huge page would stall the call at hand. */
	qp_syscall(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
	return memory;
}

void *qp_remap(void *memory, size_t size, size_t new_size)
{
	return as_memory(qp_syscall(SYS_mremap, memory, size, new_size, MREMAP_MAYMOVE));
}

void qp_unmap(const void *memory, size_t size)
{
	if (memory)
		qp_syscall(SYS_munmap, memory, size);
}

void *qp_allocate_once(void **shared, size_t size)
{
	if (!QP_LOAD(*shared)) {
		void *memory = qp_allocate(size);
		if (!QP_SWAP_IF(*shared, NULL, memory))
			qp_unmap(memory, size);
	}
	return QP_LOAD(*shared);
}

int qp_open(const char *path, int flags)
{
	return (int)qp_syscall(SYS_openat, AT_FDCWD, path,
			       flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
}

void qp_close(int fd)
{
	if (fd >= 0)
		qp_syscall(SYS_close, fd);
}

bool qp_read_text(const char *path, char *text, size_t size)
{
	int fd = qp_open(path, O_RDONLY);
	long length = fd < 0 ? -1 : qp_syscall(SYS_read, fd, text, size - 1);
	qp_close(fd);
	text[QP_MAX(length, 0)] = '\0';
	return length > 0;
}

char *qp_put_decimal(char *at, int number)
{
	for (int power = 1000000000; power; power /= 10)
		if (number >= power || power == 1)
			*at++ = (char)('0' + number / power % 10);
	return at;
}

bool qp_path_of(int fd, char *path, size_t size)
{
	char link[32] = "/proc/self/fd/";
	qp_put_decimal(link + strlen(link), fd);
	long length = qp_syscall(SYS_readlinkat, AT_FDCWD, link, path, size - 1);
	if (length > 0)
		path[length] = '\0';
	return length > 0;
}

static uint64_t limit_of(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	qp_syscall(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

uint64_t qp_file_size_limit(void)
{
	return limit_of(RLIMIT_FSIZE);
}

struct qp_descriptor qp_descriptor_keep(int fd)
{
	struct stat status = { 0 };
	if (fd < 0 || qp_syscall(SYS_fstat, fd, &status) != 0)
		return (struct qp_descriptor){ .fd = -1 };
	uint64_t limit = limit_of(RLIMIT_NOFILE);
	int moved = (int)qp_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, QP_MIN(limit, 1024) * 15 / 16);
	if (moved >= 0)
		qp_close(fd);
	return (struct qp_descriptor){ moved >= 0 ? moved : fd, status.st_dev, status.st_ino };
}

bool qp_descriptor_is_intact(const struct qp_descriptor *descriptor)
{
	struct stat status = { 0 };
	return descriptor->inode && qp_syscall(SYS_fstat, descriptor->fd, &status) == 0 &&
	       status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
}

uint64_t qp_signals_block(void)
{
	uint64_t all = UINT64_MAX, before = 0;
	qp_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
	return before;
}

void qp_signals_restore(uint64_t mask)
{
	qp_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

static __thread struct qp_range last_signal_stack __attribute__((tls_model("initial-exec")));

void qp_signal_stack_remember(const stack_t *stack)
{
	uintptr_t begin = (uintptr_t)stack->ss_sp;
	last_signal_stack = stack->ss_flags & SS_DISABLE
				    ? (struct qp_range){ 0 }
				    : (struct qp_range){ begin, begin + stack->ss_size };
}

struct qp_range qp_signal_stack(void)
{
	stack_t stack = { 0 };
	if (qp_syscall(SYS_sigaltstack, NULL, &stack) == 0 && !(stack.ss_flags & SS_DISABLE))
		qp_signal_stack_remember(&stack);
	return last_signal_stack;
}

uint64_t qp_time_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	qp_libc()->clock_gettime(clock, &now);
	bool is_shifted = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE;
	return now.tv_sec * QP_SECOND + now.tv_nsec - (is_shifted ? namespace_offset_ns : 0);
}

static bool is_in_namespace_for_children(void)
{
	struct stat own = { 0 }, for_children = { 0 };
	qp_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/time", &own);
	qp_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/time_for_children", &for_children);
	return own.st_ino == for_children.st_ino;
}

/* The file tells of the namespace that children get, which differs just after an unshare(). */
void qp_time_read_namespace(void)
{
	char text[QP_TIME_OFFSETS_SIZE];
	if (!qp_read_text(QP_TIME_OFFSETS_FILE, text, sizeof(text)))
		return;
	int64_t offset_ns = qp_parse_monotonic_offset(text);
	if (offset_ns != namespace_offset_ns && is_in_namespace_for_children())
		namespace_offset_ns = offset_ns;
}

/* libc may need a system call for this. */
int qp_current_cpu(void)
{
	return qp_is_sandboxed() ? -1 : qp_libc()->sched_getcpu();
}

bool qp_is_real_time(void)
{
	long policy = qp_syscall(SYS_sched_getscheduler, 0) & ~(long)SCHED_RESET_ON_FORK;
	return policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE;
}

/* A closed pipe or a file at its limit answers with a signal, which is not the program's to get. */
static void write_unnoticed(int fd, const char *bytes, size_t size)
{
	uint64_t mask = qp_signals_block(), pending = 0;
	uint64_t caused = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ);
	qp_syscall(SYS_rt_sigpending, &pending, sizeof(pending));
	qp_signals_restore(mask | caused);
	caused &= ~pending;
	if (qp_syscall(SYS_write, fd, bytes, size) < 0)
		qp_syscall(SYS_rt_sigtimedwait, &caused, NULL, &(struct timespec){ 0 },
			   sizeof(caused));
	qp_signals_restore(mask);
}

void qp_say(const char *const *parts)
{
	char line[1024] = "qprof: ";
	size_t length = strlen(line);
	for (; *parts; parts++)
		for (const char *at = *parts; *at && length < sizeof(line) - 1; at++)
			line[length++] = (char)((unsigned char)*at < ' ' ? '?' : *at);
	line[length++] = '\n';
	write_unnoticed(STDERR_FILENO, line, length);
}
