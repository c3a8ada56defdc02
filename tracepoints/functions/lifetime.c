#include "tracepoints/functions/lifetime.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <lttng/ust-fork.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define POLL_INTERVAL_US 20000
#define LISTENER_WAIT_MS 10000

static bool ignores_forks;
static pid_t followed_pid; /* the process that LTTng-UST's threads and locks belong to */
static __thread bool follows_this_fork;
static __thread sigset_t mask_before_fork;

void qp_lifetime_ignore_forks(void)
{
	__atomic_store_n(&ignores_forks, true, __ATOMIC_RELAXED);
}

bool qp_lifetime_missed_a_fork(void)
{
	return getpid() != followed_pid;
}

static void before_fork(void)
{
	follows_this_fork =
		!__atomic_load_n(&ignores_forks, __ATOMIC_RELAXED) && !qp_lifetime_missed_a_fork();
	if (follows_this_fork)
		lttng_ust_before_fork(&mask_before_fork);
}

static void after_fork_in_parent(void)
{
	if (follows_this_fork)
		lttng_ust_after_fork_parent(&mask_before_fork);
}

static void after_fork_in_child(void)
{
	if (!follows_this_fork)
		return;
	int saved_errno = errno;
	followed_pid = getpid();
	lttng_ust_after_fork_child(&mask_before_fork);
	errno = saved_errno;
}

/* LTTng-UST's own helper takes the same locks, so only one of the two may do this. */
__attribute__((constructor)) static void follow_forks(void)
{
	followed_pid = getpid();
	if (!dlopen("liblttng-ust-fork.so.1", RTLD_LAZY | RTLD_NOLOAD))
		pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* LTTng-UST ends its threads' names in "-ust". */
static bool keeps_process_alive(const char *tid)
{
	char path[sizeof("/proc/self/task//stat") + NAME_MAX], line[128] = "";
	snprintf(path, sizeof(path), "/proc/self/task/%s/stat", tid);
	FILE *stat = fopen(path, "re");
	if (!stat)
		return false;
	bool was_read = fgets(line, sizeof(line), stat);
	fclose(stat);
	return was_read && !strstr(line, "-ust) ") && !strstr(line, ") Z ");
}

static bool may_have_programs_thread(void)
{
	DIR *tasks = opendir("/proc/self/task");
	if (!tasks)
		return true;
	bool found = false;
	for (const struct dirent *task; !found && (task = readdir(tasks));)
		found = task->d_name[0] != '.' && keeps_process_alive(task->d_name);
	closedir(tasks);
	return found;
}

static void *await_last_thread(void *unused)
{
	(void)unused;
	pthread_setname_np(pthread_self(), "qprof-ust");
	/* One look can miss a thread that another starts just before it ends. */
	for (int empty_looks = 0; empty_looks < 3; usleep(POLL_INTERVAL_US))
		empty_looks = may_have_programs_thread() ? 0 : empty_looks + 1;
	exit(0);
}

void qp_lifetime_outlive_main(void)
{
	sigset_t all, before;
	pthread_t watcher;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&watcher, NULL, await_last_thread, NULL) == 0)
		pthread_detach(watcher);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* LTTng-UST cancels its threads at the exit too. They are detached, so they cannot be joined. */
void qp_lifetime_end_listener(pthread_t thread, pid_t tid)
{
	int saved_errno = errno, cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_cancel(thread);
	for (int ms = 0; ms < LISTENER_WAIT_MS && tgkill(getpid(), tid, 0) == 0; ms++)
		usleep(1000);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}
