/*
 * Learns that the program is about to give up its privileges or its root folder. Files that are
 * otherwise opened at the first call, or at the exit, must be opened while that is still possible.
 */
#include <unistd.h>

#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/process/file.h"

static void before_losing_access(void)
{
	qp_process_start();
	if (!qp_process_is_own())
		return;
	qp_file_before_losing_access();
	qp_counts_before_losing_access();
}

static void before_becoming(uid_t user)
{
	if (user != (uid_t)-1 && user != 0 && qp_syscall(SYS_geteuid) == 0)
		before_losing_access();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
QP_EXPORT int setuid(uid_t user)
{
	before_becoming(user);
	return QP_REAL(setuid, QP_WRAPPED_SETUID)(user);
}

QP_EXPORT int seteuid(uid_t effective)
{
	before_becoming(effective);
	return QP_REAL(seteuid, QP_WRAPPED_SETEUID)(effective);
}

QP_EXPORT int setreuid(uid_t real, uid_t effective)
{
	before_becoming(effective);
	return QP_REAL(setreuid, QP_WRAPPED_SETREUID)(real, effective);
}

QP_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved)
{
	before_becoming(effective);
	return QP_REAL(setresuid, QP_WRAPPED_SETRESUID)(real, effective, saved);
}

QP_EXPORT int chroot(const char *folder)
{
	before_losing_access();
	return QP_REAL(chroot, QP_WRAPPED_CHROOT)(folder);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
