/*
 * Learns that the program is about to install a seccomp filter, which may kill it for any system
 * call that the program itself does not make. libc has no function for that but these two.
 */
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/pause.h"
#include "runtime/hooks/entry/per_event.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/names/patching.h"
#include "runtime/hooks/process/file.h"
#include "runtime/hooks/process/shared.h"
#include "runtime/hooks/system/inherited_sandbox.h"
#include "runtime/hooks/system/libc.h"

/* Both are variadic, and take no more arguments than these, all in the places of integers. */
QP_EXPORT int qp_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
QP_EXPORT long qp_libc_syscall(long number, long a, long b, long c, long d, long e,
			       long f) __asm__("syscall");

/* libseccomp asks what the kernel can do with calls that are sure to fail, and they confine
 * nothing. */
static enum qp_confinement confinement_by_seccomp(unsigned operation, unsigned flags, long filter)
{
	if (operation == SECCOMP_SET_MODE_STRICT && !flags && !filter)
		return QP_STRICT;
	return operation == SECCOMP_SET_MODE_FILTER && filter ? QP_FILTERED : QP_UNCONFINED;
}

/* A program that forbids itself the cycle counter leaves the hooks no clock at all. */
static enum qp_confinement confinement_by_prctl(int option, long a, long b)
{
	if ((option == PR_SET_SECCOMP && a == SECCOMP_MODE_STRICT) ||
	    (option == PR_SET_TSC && a == PR_TSC_SIGSEGV))
		return QP_STRICT;
	return option == PR_SET_SECCOMP && a == SECCOMP_MODE_FILTER && b ? QP_FILTERED
									 : QP_UNCONFINED;
}

static void give_up_recording(void)
{
	if (qp_process.control->has_calls)
		qp_process_note(QP_NOTE_SANDBOXED);
	qp_thread_flush();
	qp_pause_set(true);
	qp_thread_catch_up();
}

/* Returns the confinement to go back to if the program's call fails. */
static enum qp_confinement before_confining(enum qp_confinement confinement,
					    bool covers_all_threads)
{
	qp_process_start();
	if (!qp_process_is_own())
		return qp_set_confinement(confinement);
	if (!qp_is_sandboxed()) {
		qp_patching_prepare_to_record();
		qp_shared_before_sandbox();
		qp_file_before_sandbox();
		qp_counts_before_sandbox();
	}
	if (confinement == QP_STRICT || qp_process.provider)
		give_up_recording();
	if (qp_process.provider)
		qp_per_event_before_sandbox(covers_all_threads);
	if (confinement == QP_STRICT)
		qp_process_stay_idle();
	return qp_set_confinement(confinement);
}

static void after_confining(enum qp_confinement confinement, enum qp_confinement earlier,
			    long result, long filter)
{
	if (result < 0) {
		qp_set_confinement(earlier);
		qp_counts_after_failed_sandbox();
	} else if (confinement == QP_FILTERED && qp_sandbox_pass_on((const void *)filter)) {
		qp_process_note(QP_NOTE_SANDBOXED);
	}
}

int qp_prctl(int option, long a, long b, long c, long d)
{
	__typeof__(qp_prctl) *real = QP_REAL(qp_prctl, QP_WRAPPED_PRCTL);
	enum qp_confinement confinement = confinement_by_prctl(option, a, b);
	if (!confinement)
		return real(option, a, b, c, d);
	enum qp_confinement earlier = before_confining(confinement, false);
	int result = real(option, a, b, c, d);
	after_confining(confinement, earlier, result, b);
	return result;
}

/* Both system calls take the filter as their third argument. */
__attribute__((noinline)) static long call_if_confining(long number, long a, long b, long c, long d,
							long e, long f)
{
	__typeof__(qp_libc_syscall) *real = QP_REAL(qp_libc_syscall, QP_WRAPPED_SYSCALL);
	enum qp_confinement confinement = number == SYS_prctl ? confinement_by_prctl((int)a, b, c)
							      : confinement_by_seccomp(a, b, c);
	if (!confinement)
		return real(number, a, b, c, d, e, f);
	enum qp_confinement earlier = before_confining(
		confinement, number == SYS_seccomp && b & SECCOMP_FILTER_FLAG_TSYNC);
	long result = real(number, a, b, c, d, e, f);
	after_confining(confinement, earlier, result, c);
	return result;
}

/* LTTng-UST awaits a daemon's start in a bare futex call, where no cancellation would reach it. */
__attribute__((noinline)) static long call_cancellably(long number, long a, long b, long c, long d,
						       long e, long f)
{
	__typeof__(qp_libc_syscall) *real = QP_REAL(qp_libc_syscall, QP_WRAPPED_SYSCALL);
	int type;
	qp_libc()->pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	long result = real(number, a, b, c, d, e, f);
	qp_libc()->pthread_setcanceltype(type, NULL);
	return result;
}

/* Before the constructors that would make other calls, such as that of gprof's counts. */
__attribute__((constructor(101))) static void at_load(void)
{
	qp_sandbox_is_inherited();
}

/* The last line is a jump, which leaves no frame: the call may be a clone onto another stack. */
long qp_libc_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (QP_UNLIKELY(number == SYS_seccomp || number == SYS_prctl))
		return call_if_confining(number, a, b, c, d, e, f);
	if (number == SYS_futex && QP_UNLIKELY(qp_per_event_is_in_listener()))
		return call_cancellably(number, a, b, c, d, e, f);
	return QP_REAL(qp_libc_syscall, QP_WRAPPED_SYSCALL)(number, a, b, c, d, e, f);
}
