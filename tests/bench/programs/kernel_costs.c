/* kernel_costs switch|call COUNT: two threads take turns through pipes, or one makes empty calls.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];
static long count;

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *echo(void *unused)
{
	char byte;
	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		;
	return unused;
}

static void take_turns(void)
{
	pthread_t other;
	if (pipe(there) != 0 || pipe(back) != 0 || pthread_create(&other, NULL, echo, NULL) != 0)
		abort();
	char byte = 0;
	for (long i = 0; i < count / 2; i++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			abort();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	count = strtol(argv[2], NULL, 10);
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
	long began_ns = now_ns();
	if (strcmp(argv[1], "switch") == 0)
		take_turns();
	else
		for (long i = 0; i < count; i++)
			getppid();
	printf("%ld\n", now_ns() - began_ns);
}
