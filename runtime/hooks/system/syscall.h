/*
 * The one way in which the library makes a system call. It goes to the kernel directly, since
 * libc's functions can be cancellation points, set errno, and may be replaced by the program.
 *
 * Once the program has installed a seccomp filter, any call that a thread library would not make
 * fails with EPERM here, before the filter can kill the program for it.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

enum qp_confinement {
	QP_UNCONFINED,
	QP_FILTERED,
	QP_STRICT, /* SECCOMP_MODE_STRICT: no call is made at all */
};

/* qp_syscall(SYS_NAME, ARGUMENT...) returns the result, or the error's number negated. */
#define qp_syscall(...) QP_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define QP_SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                           \
	qp_syscall_6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long qp_syscall_6(long number, long a, long b, long c, long d, long e, long f);

bool qp_is_sandboxed(void);
/*
 * Holds for every thread, since a filter may be installed for all of them at once. Returns the
 * earlier confinement, once the calls that other threads were making have ended.
 */
enum qp_confinement qp_set_confinement(enum qp_confinement confinement);
/* A forked child has none of the threads that were making calls. */
void qp_syscalls_forget_parent(void);

/* For less than a second. */
void qp_sleep(uint64_t ns);
