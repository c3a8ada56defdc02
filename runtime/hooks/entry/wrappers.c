#include "runtime/hooks/entry/wrappers.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/system/link_maps.h"

void *qp_wrapped(enum qp_wrapped which)
{
	/* No pointers, since this may run before the library is relocated. */
	static const char names[QP_WRAPPED_COUNT][16] = {
		[QP_WRAPPED_LONGJMP] = "longjmp",
		[QP_WRAPPED_BARE_LONGJMP] = "_longjmp",
		[QP_WRAPPED_SIGLONGJMP] = "siglongjmp",
		[QP_WRAPPED_LONGJMP_CHK] = "__longjmp_chk",
		[QP_WRAPPED_SIGALTSTACK] = "sigaltstack",
		[QP_WRAPPED_MAKECONTEXT] = "makecontext",
		[QP_WRAPPED_SETCONTEXT] = "setcontext",
		[QP_WRAPPED_SWAPCONTEXT] = "swapcontext",
		[QP_WRAPPED_DLCLOSE] = "dlclose",
		[QP_WRAPPED_DLOPEN] = "dlopen",
		[QP_WRAPPED_DLMOPEN] = "dlmopen",
		[QP_WRAPPED_DLSYM] = "dlsym",
		[QP_WRAPPED_DLVSYM] = "dlvsym",
		[QP_WRAPPED_EXECVE] = "execve",
		[QP_WRAPPED_EXECVPE] = "execvpe",
		[QP_WRAPPED_FEXECVE] = "fexecve",
		[QP_WRAPPED_EXECVEAT] = "execveat",
		[QP_WRAPPED_POSIX_SPAWN] = "posix_spawn",
		[QP_WRAPPED_POSIX_SPAWNP] = "posix_spawnp",
		[QP_WRAPPED_SYSTEM] = "system",
		[QP_WRAPPED_POPEN] = "popen",
		[QP_WRAPPED_PTHREAD_CREATE] = "pthread_create",
		[QP_WRAPPED_PRCTL] = "prctl",
		[QP_WRAPPED_SYSCALL] = "syscall",
		[QP_WRAPPED_SETNS] = "setns",
		[QP_WRAPPED_SETUID] = "setuid",
		[QP_WRAPPED_SETEUID] = "seteuid",
		[QP_WRAPPED_SETREUID] = "setreuid",
		[QP_WRAPPED_SETRESUID] = "setresuid",
		[QP_WRAPPED_CHROOT] = "chroot",
	};
	static void *functions[QP_WRAPPED_COUNT];
	/* Another library's constructor or ifunc resolver can call a wrapper before start-up. */
	if (QP_UNLIKELY(!QP_LOAD(functions[which])))
		QP_STORE(functions[which], qp_link_maps_next_definition(names[which]));
	return QP_LOAD(functions[which]);
}

void qp_wrappers_init(void)
{
	for (int which = 0; which < QP_WRAPPED_COUNT; which++)
		qp_wrapped(which);
}

/* The process may be entering another time namespace. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
QP_EXPORT int setns(int fd, int type)
{
	int result = QP_REAL(setns, QP_WRAPPED_SETNS)(fd, type);
	if (result == 0 && (!type || type & CLONE_NEWTIME))
		qp_time_read_namespace();
	return result;
}
