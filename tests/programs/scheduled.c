/* Workloads whose waits, wakers and migrations are known. The first argument names one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))

static volatile int is_over;

static UNTRACED void pin(pid_t tid, int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(tid, sizeof(set), &set);
}

static UNTRACED void *hog(void *unused)
{
	while (!is_over)
		;
	return unused;
}

static UNTRACED long long run_delay_ns(void)
{
	char line[64] = "";
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	const char *space = file && fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;
	if (file)
		(void)fclose(file);
	return space ? strtoll(space, NULL, 10) : -1;
}

__attribute__((noinline)) void naps(void)
{
	for (int i = 0; i < 40; i++)
		usleep(2000);
}

/* Under SCHED_BATCH a thread that wakes does not preempt the hog, and so waits for the CPU. */
static void crowded_naps(void)
{
	pthread_t thread;
	pin(0, sched_getcpu());
	pthread_create(&thread, NULL, hog, NULL);
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	long long before_ns = run_delay_ns();
	naps();
	printf("{\"function\": \"naps\", \"ready_ns\": %lld}\n", run_delay_ns() - before_ns);
	(void)fflush(stdout);
	is_over = 1;
	/* The recorder can read a thread's delay only while it lives. */
	(void)getchar();
}

/* Only its child, which is there before any attach, ever wakes it. */
static void serve(void)
{
	int ends[2];
	char byte = 0;
	if (pipe(ends) != 0)
		return;
	if (fork() == 0) {
		prctl(PR_SET_NAME, "client");
		close(ends[0]);
		while (write(ends[1], &byte, 1) == 1)
			usleep(200);
		_exit(0);
	}
	prctl(PR_SET_NAME, "server");
	puts("ready");
	(void)fflush(stdout);
	while (read(ends[0], &byte, 1) == 1)
		;
}

/* A thread that never sleeps is moved by another, so many times. */
static void push(int turns, useconds_t pause_us)
{
	pin(0, 0);
	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_NAME, "pushed");
		hog(NULL);
	}
	for (int turn = 1; turn <= turns; turn++) {
		usleep(pause_us);
		pin(child, turn % 2);
	}
	usleep(30000);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	if (strcmp(name, "crowded_naps") == 0)
		crowded_naps();
	else if (strcmp(name, "push") == 0)
		push(10, 30000);
	else if (strcmp(name, "push_often") == 0)
		push(3000, 500);
	else
		serve();
	return 0;
}
