/* A 1 kHz SCHED_FIFO loop under mlockall(). Prints its slowest step and its locked memory. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../../programs/stopwatch.h"

enum {
	STEPS = 1500,
	PERIOD_NS = 1000000,
	SECOND_NS = 1000000000,
};

static __attribute__((noinline)) void step(void)
{
	__asm__ volatile("");
}

__attribute__((no_instrument_function)) int main(void)
{
	if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0 ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) != 0) {
		perror("control_loop");
		return 1;
	}
	puts("ready");
	fflush(stdout);
	long long due = stopwatch_now(), slowest = 0;
	for (int i = 0; i < STEPS; i++) {
		due += PERIOD_NS;
		struct timespec until = { due / SECOND_NS, due % SECOND_NS };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		long long start = stopwatch_now();
		step();
		long long ns = stopwatch_now() - start;
		slowest = ns > slowest ? ns : slowest;
	}
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	while (fgets(line, sizeof(line), status) && strncmp(line, "VmLck:", strlen("VmLck:")) != 0)
		continue;
	printf("%lld %ld\n", slowest, strtol(line + strlen("VmLck:"), NULL, 10));
	return 0;
}
