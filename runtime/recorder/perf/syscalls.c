#include "runtime/recorder/perf/syscalls.h"

#include <glib.h>
#include <sys/syscall.h>

#include "common/futex.h"

#define NUMBERED 1024
#define NAME(call) [SYS_##call] = #call

// clang-format off
static const char *const names[] = {
	NAME(read), NAME(write), NAME(readv), NAME(writev), NAME(pread64), NAME(pwrite64),
	NAME(preadv), NAME(pwritev), NAME(preadv2), NAME(pwritev2), NAME(openat), NAME(close),
	NAME(fsync), NAME(fdatasync), NAME(sync), NAME(syncfs), NAME(msync), NAME(sync_file_range),
	NAME(fallocate), NAME(ftruncate), NAME(flock), NAME(fcntl), NAME(ioctl), NAME(getdents64),
	NAME(newfstatat), NAME(statx), NAME(unlinkat), NAME(renameat2), NAME(mkdirat),
	NAME(sendfile), NAME(splice), NAME(copy_file_range), NAME(futex), NAME(nanosleep),
	NAME(clock_nanosleep), NAME(restart_syscall), NAME(sched_yield), NAME(sched_setaffinity),
	NAME(ppoll), NAME(pselect6), NAME(epoll_pwait), NAME(wait4), NAME(waitid),
	NAME(rt_sigsuspend), NAME(rt_sigtimedwait), NAME(accept), NAME(accept4), NAME(connect),
	NAME(recvfrom), NAME(recvmsg), NAME(recvmmsg), NAME(sendto), NAME(sendmsg), NAME(sendmmsg),
	NAME(msgrcv), NAME(msgsnd), NAME(semop), NAME(semtimedop), NAME(mq_timedsend),
	NAME(mq_timedreceive), NAME(io_getevents), NAME(io_uring_enter), NAME(mmap), NAME(munmap),
	NAME(mprotect), NAME(mremap), NAME(madvise), NAME(brk), NAME(membarrier), NAME(clone),
	NAME(clone3), NAME(execve), NAME(exit), NAME(exit_group), NAME(getrandom),
#ifdef __x86_64__
	NAME(poll), NAME(select), NAME(epoll_wait), NAME(pause), NAME(open), NAME(vfork),
	NAME(fork), NAME(rename), NAME(unlink), NAME(mkdir),
#endif
};
// clang-format on

const char *qp_syscall_name(int64_t number, const uint64_t arguments[3])
{
	if (number == SYS_futex && qp_futex_waits_for_lock(arguments[1], arguments[2]))
		return QP_SYSCALL_FUTEX_LOCK;
	if (number >= 0 && number < (int64_t)G_N_ELEMENTS(names) && names[number])
		return names[number];
	static char numbered[NUMBERED][sizeof("syscall_1000")];
	if (number < 0 || number >= NUMBERED)
		return "syscall";
	if (!numbered[number][0])
		g_snprintf(numbered[number], sizeof(numbered[0]), "syscall_%d", (int)number);
	return numbered[number];
}
