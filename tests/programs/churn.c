/*
 * Starts one short thread after the other, until it is ended. Its own name and that of its block
 * would act on a terminal.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <qprof.h>
#include <stdio.h>
#include <unistd.h>

static void *errand(void *unused)
{
	return unused;
}

int main(void)
{
	pthread_setname_np(pthread_self(), "\033[2J%s\n\377");
	printf("ready %d\n", getpid());
	fflush(stdout);
	for (;;) {
		pthread_t thread;
		qprof_block_begin(
			"\033]0;title\a 日本語日本語日本語日本語日本語日本語日本語日本語");
		pthread_create(&thread, NULL, errand, NULL);
		pthread_join(thread, NULL);
		usleep(500);
		qprof_block_end();
	}
}
