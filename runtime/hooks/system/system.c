#include "runtime/hooks/system/system.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracepoints/packed/blocks.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number) - 1))

static void *as_memory(long result)
{
	return result == -1 ? NULL : (void *)result;
}

void *qp_map(int fd, uint64_t offset, size_t size, int protection, int flags)
{
	return as_memory(syscall(SYS_mmap, NULL, size, protection, flags, fd, offset));
}

void *qp_allocate(size_t size)
{
	void *memory = qp_map(-1, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
	/* It is touched sparsely, and clearing a huge page would stall the call at hand. */
	if (memory)
		syscall(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
	return memory;
}

void *qp_remap(void *memory, size_t size, size_t new_size)
{
	return as_memory(syscall(SYS_mremap, memory, size, new_size, MREMAP_MAYMOVE));
}

void qp_unmap(const void *memory, size_t size)
{
	if (memory)
		syscall(SYS_munmap, memory, size);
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
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
			    0666);
}

void qp_close(int fd)
{
	if (fd >= 0)
		syscall(SYS_close, fd);
}

bool qp_read_text(const char *path, char *text, size_t size)
{
	int fd = qp_open(path, O_RDONLY);
	long length = fd < 0 ? -1 : syscall(SYS_read, fd, text, size - 1);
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
	long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, size - 1);
	if (length > 0)
		path[length] = '\0';
	return length > 0;
}

uint64_t qp_file_size_limit(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

struct qp_descriptor qp_descriptor_keep(int fd)
{
	struct rlimit limit;
	struct stat status = { 0 };
	if (fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 || fstat(fd, &status) != 0)
		return (struct qp_descriptor){ .fd = -1 };
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)QP_MIN(limit.rlim_cur, 1024) * 15 / 16);
	if (moved >= 0)
		qp_close(fd);
	return (struct qp_descriptor){ moved >= 0 ? moved : fd, status.st_dev, status.st_ino };
}

bool qp_descriptor_is_intact(const struct qp_descriptor *descriptor)
{
	struct stat status;
	return descriptor->inode && fstat(descriptor->fd, &status) == 0 &&
	       status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
}

uint64_t qp_signals_block(void)
{
	uint64_t all = UINT64_MAX, before = 0;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
	return before;
}

void qp_signals_restore(uint64_t mask)
{
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

struct qp_range qp_signal_stack(void)
{
	stack_t stack;
	if (syscall(SYS_sigaltstack, NULL, &stack) != 0 || stack.ss_flags & SS_DISABLE)
		return (struct qp_range){ 0 };
	return (struct qp_range){ (uintptr_t)stack.ss_sp, (uintptr_t)stack.ss_sp + stack.ss_size };
}

uint64_t qp_time_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return now.tv_sec * QP_SECOND + now.tv_nsec;
}

void qp_sleep(uint64_t ns)
{
	syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = (long)ns }, NULL);
}

/* A closed pipe or a file at its limit answers with a signal, which is not the program's to get. */
static void write_unnoticed(int fd, const char *bytes, size_t size)
{
	uint64_t mask = qp_signals_block(), pending = 0;
	uint64_t caused = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ);
	syscall(SYS_rt_sigpending, &pending, sizeof(pending));
	qp_signals_restore(mask | caused);
	caused &= ~pending;
	if (syscall(SYS_write, fd, bytes, size) < 0)
		syscall(SYS_rt_sigtimedwait, &caused, NULL, &(struct timespec){ 0 },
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
