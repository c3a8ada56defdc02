#include "runtime/hooks/entry/descriptor_lock.h"

#include <pthread.h>

#include "runtime/hooks/system/link_maps.h"
#include "runtime/hooks/system/syscall.h"

/* They nest, so LTTng-UST's own handlers of a fork may call them too. */
static void (*lock)(void), (*unlock)(void);
/* After a fork that ran no handlers the pid is another, and the lock may be held for ever. */
static long followed_pid;
static bool holds_lock;

static void before_fork(void)
{
	if (qp_syscall(SYS_getpid) != followed_pid)
		return;
	lock();
	holds_lock = true;
}

static void after_fork(void)
{
	if (!holds_lock)
		return;
	holds_lock = false;
	followed_pid = qp_syscall(SYS_getpid);
	unlock();
}

void qp_descriptor_lock_follow_forks(void)
{
	const struct link_map *common = qp_link_maps_library("liblttng-ust-common.so.1");
	if (!common || !qp_link_maps_library("liblttng-ust-fd.so.1"))
		return;
	lock = qp_dynamic_find(common, "lttng_ust_lock_fd_tracker");
	unlock = qp_dynamic_find(common, "lttng_ust_unlock_fd_tracker");
	followed_pid = qp_syscall(SYS_getpid);
	if (lock && unlock)
		pthread_atfork(before_fork, after_fork, after_fork);
}
