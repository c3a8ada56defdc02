/*
 * A program that runs until it is told otherwise, for attaching and for the flight recorder.
 * It prints "ready PID", calls tick() and tock() every millisecond or so, and obeys lines on its
 * standard input, answering each with "done": slow, crash, busy, and nap, which lasts until the
 * next line. At their end it prints "finished"; at the line "count" it ends with the number of its
 * requests. With an argument it runs for that many milliseconds instead. One thread sleeps
 * throughout.
 */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

static volatile unsigned sink;
static long requests;

TRACED void tick(void)
{
	sink++;
}

TRACED void tock(void)
{
	usleep(1000);
}

TRACED void reload(void)
{
	usleep(600 * 1000);
}

TRACED void request(int slow)
{
	requests++;
	tick();
	tock();
	if (slow)
		reload();
}

TRACED void nap(void)
{
	char line[32];
	puts("napping");
	if (!fgets(line, sizeof(line), stdin))
		exit(1);
}

TRACED void collapse(void)
{
	raise(SIGSEGV);
}

static void *sleeper(void *started)
{
	sem_post(started);
	for (;;)
		pause();
	return NULL;
}

static void obey(const char *line)
{
	if (strcmp(line, "slow\n") == 0)
		request(1);
	if (strcmp(line, "crash\n") == 0)
		collapse();
	if (strcmp(line, "nap\n") == 0)
		nap();
	for (int i = 0; strcmp(line, "busy\n") == 0 && i < 3000000; i++)
		tick();
	puts("done");
}

int main(int argc, char **argv)
{
	pthread_t thread;
	sem_t started;
	sem_init(&started, 0, 0);
	pthread_create(&thread, NULL, sleeper, &started);
	pthread_setname_np(thread, "sleeper");
	sem_wait(&started);
	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("ready %d\n", getpid());
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : -1; left != 0; left--) {
		char line[32];
		request(0);
		if (argc > 1 || poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) <= 0)
			continue;
		if (!fgets(line, sizeof(line), stdin))
			break;
		if (strcmp(line, "count\n") == 0)
			return printf("%ld\n", requests) < 0;
		obey(line);
	}
	puts("finished");
	return 0;
}
