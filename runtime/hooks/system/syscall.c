#include "runtime/hooks/system/syscall.h"

#include <errno.h>
#include <linux/futex.h>

#include "runtime/hooks/system/cpu.h"
#include "runtime/hooks/system/system.h"

/* A signal handler can jump out of a call, which then never ends. */
#define MAX_WAIT_MS 100

static enum qp_confinement present;
static int calls_under_way;

static bool is_of_thread_library(long number)
{
	switch (number) {
	case SYS_clock_gettime:
	case SYS_close:
	case SYS_exit_group:
	case SYS_futex:
	case SYS_getpid:
	case SYS_gettid:
	case SYS_madvise:
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_munmap:
	case SYS_rt_sigprocmask:
		return true;
	default:
		return false;
	}
}

long qp_syscall_6(long number, long a, long b, long c, long d, long e, long f)
{
	if (is_of_thread_library(number))
		return QP_LOAD(present) == QP_STRICT ? -EPERM
						     : qp_cpu_syscall(number, a, b, c, d, e, f);
	QP_ADD(calls_under_way, 1);
	long result = qp_is_sandboxed() ? -EPERM : qp_cpu_syscall(number, a, b, c, d, e, f);
	QP_ADD(calls_under_way, -1);
	return result;
}

/* A futex, since a seccomp filter may forbid nanosleep(). */
void qp_sleep(uint64_t ns)
{
	uint32_t word = 0;
	struct timespec duration = { .tv_nsec = (long)ns };
	qp_syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, word, &duration);
}

bool qp_is_sandboxed(void)
{
	return __atomic_load_n(&present, __ATOMIC_SEQ_CST) != QP_UNCONFINED;
}

enum qp_confinement qp_set_confinement(enum qp_confinement confinement)
{
	enum qp_confinement earlier = __atomic_exchange_n(&present, confinement, __ATOMIC_SEQ_CST);
	for (int ms = 0; !earlier && ms < MAX_WAIT_MS && QP_LOAD(calls_under_way) > 0; ms++)
		qp_sleep(QP_MS);
	return earlier;
}

void qp_syscalls_forget_parent(void)
{
	calls_under_way = 0;
}
