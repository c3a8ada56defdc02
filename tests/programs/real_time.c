/* Locks its memory, asks for SCHED_FIFO, and then makes so many calls for each line that it reads.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "awkward.h"
#include "stopwatch.h"

static TRACED void step(void)
{
	__asm__ volatile("");
}

static UNTRACED long locked_kib(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	while (fgets(line, sizeof(line), status) && strncmp(line, "VmLck:", strlen("VmLck:")) != 0)
		continue;
	fclose(status);
	return strtol(line + strlen("VmLck:"), NULL, 10);
}

static UNTRACED long sleeps(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static UNTRACED void serve(void)
{
	insist(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
	insist(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) == 0);
	puts("ready");
	for (char line[32]; fflush(stdout) == 0 && fgets(line, sizeof(line), stdin);) {
		long sleeps_before = sleeps();
		long long start = stopwatch_now();
		for (long count = strtol(line, NULL, 10); count--;)
			step();
		long long ns = stopwatch_now() - start;
		printf("{\"wall_ns\": %lld, \"sleeps\": %ld, ", ns, sleeps() - sleeps_before);
		printf("\"locked_kib\": %ld}\n", locked_kib());
	}
}

RUN_SCENARIO(SCENARIO(serve))
