/* on_one_cpu CPU: for each line of input, a child works there for 0.2 s and says how long. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) static void work(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
		for (int i = 0; i < 100000; i++)
			sink++;
}

int main(int argc, char **argv)
{
	if (argc != 2 || fork() != 0)
		return wait(NULL) < 0;
	prctl(PR_SET_NAME, "pinned");
	cpu_set_t one, all;
	CPU_ZERO(&one);
	CPU_SET(strtol(argv[1], NULL, 10), &one);
	sched_getaffinity(0, sizeof(all), &all);
	char line[32] = "ready\n";
	while (fputs(line, stdout) >= 0 && fflush(stdout) == 0 &&
	       fgets(line, sizeof(line), stdin)) {
		if (sched_setaffinity(0, sizeof(one), &one) != 0)
			abort();
		clock_t began = clock();
		work();
		long took_ns = (clock() - began) * 1000;
		sched_setaffinity(0, sizeof(all), &all);
		(void)snprintf(line, sizeof(line), "%ld\n", took_ns);
	}
	return 0;
}
