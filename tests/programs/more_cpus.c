/*
 * Preloaded, it lets perf open events on the CPUs that a test has made up. They never fire, but
 * their rings are real and count against the user's locked memory.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/syscall.h>

#ifndef REAL_CPUS
#define REAL_CPUS 1
#endif

enum {
	EVENT,
	CPU = 2,
	ARGUMENTS = 6
};

static long (*next)(long, ...);

/* Not at each call: a thread may make one while another holds the loader's lock. */
__attribute__((constructor)) static void find_next(void)
{
	next = dlsym(RTLD_NEXT, "syscall");
}

long syscall(long number, ...)
{
	long values[ARGUMENTS];
	va_list list;
	va_start(list, number);
	for (int i = 0; i < ARGUMENTS; i++)
		values[i] = va_arg(list, long);
	va_end(list);
	struct perf_event_attr idle;
	if (number == SYS_perf_event_open && (int)values[CPU] >= REAL_CPUS) {
		// NOLINTNEXTLINE(performance-no-int-to-ptr): that is how syscall() takes it
		idle = *(struct perf_event_attr *)values[EVENT];
		idle.config = PERF_COUNT_SW_DUMMY;
		idle.context_switch = idle.task = idle.comm = idle.mmap = idle.mmap2 = 0;
		values[EVENT] = (long)&idle;
		values[CPU] = 0;
	}
	if (!next)
		find_next();
	return next(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}
