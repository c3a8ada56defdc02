/*
 * Learns of each binary that is loaded. The start files that a compiler links into every binary
 * call __gmon_start__(), if anything defines it, just before the binary's constructors. In a
 * dlopen() that is in the loading thread and under the loader's lock. So dlopen() needs no
 * wrapper, which would change where it searches.
 */
#include <errno.h>

#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/process/process.h"

static void after_load(void)
{
	if (qp_modules_check())
		qp_process_announce();
}

QP_EXPORT void __gmon_start__(void)
{
	int saved_errno = errno;
	after_load();
	errno = saved_errno;
}
