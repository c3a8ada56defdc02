/* Times that are easily given to the wrong function. The argument names one. */
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stopwatch.h"

#define TRACED static __attribute__((noinline))
#define HIDDEN static __attribute__((no_instrument_function))

static volatile int sink;

HIDDEN long long cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

TRACED void nap(void)
{
	usleep(300);
}

TRACED void tiny(void)
{
	sink++;
}

HIDDEN void naps(void)
{
	long long ran_ns = 0;
	for (int i = 0; i < 200; i++) {
		for (long long until = cpu_ns() + 400000; cpu_ns() < until;)
			continue;
		long long before_ns = cpu_ns();
		nap();
		ran_ns += cpu_ns() - before_ns;
	}
	printf("{\"function\": \"nap\", \"running_ns\": %lld}\n", ran_ns);
}

TRACED void step(void)
{
	for (int i = 0; i < 2000; i++)
		tiny();
}

TRACED void save(void)
{
	usleep(200000);
}

/* True in the child, which returns from the call that it inherited. */
TRACED int request(void)
{
	if (fork())
		return 0;
	save();
	sink++;
	return 1;
}

HIDDEN void forks(void)
{
	long long start = stopwatch_now();
	if (request())
		_exit(0);
	stopwatch_print("request", start);
	wait(NULL);
}

TRACED void *stuck(void *entered)
{
	sem_post(entered);
	pause();
	return NULL;
}

/* Makes a call for each line. Its other thread never leaves its first call. */
HIDDEN void serve(void)
{
	pthread_t thread;
	sem_t entered;
	sem_init(&entered, 0, 0);
	pthread_create(&thread, NULL, stuck, &entered);
	sem_wait(&entered);
	pthread_setname_np(thread, "stuck");
	char line[16];
	do {
		nap();
		puts("ready");
		fflush(stdout);
	} while (fgets(line, sizeof(line), stdin));
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";
	if (strcmp(what, "naps") == 0)
		naps();
	else if (strcmp(what, "forks") == 0)
		forks();
	else if (strcmp(what, "serve") == 0)
		serve();
	else
		for (int i = 0; i < 500; i++)
			step();
	return 0;
}
