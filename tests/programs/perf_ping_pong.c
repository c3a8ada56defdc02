/* Prints its pid, and for each line of input makes two threads switch 100,000 times. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static sem_t ping, pong;

static void *answer(void *unused)
{
	while (sem_wait(&ping) == 0)
		sem_post(&pong);
	return unused;
}

int main(void)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
	sem_init(&ping, 0, 0);
	sem_init(&pong, 0, 0);
	pthread_t thread;
	pthread_create(&thread, NULL, answer, NULL);
	setlinebuf(stdout);
	printf("%d\n", getpid());
	for (char line[16]; fgets(line, sizeof(line), stdin); puts("done")) {
		for (int i = 0; i < 50000; i++) {
			sem_post(&ping);
			sem_wait(&pong);
		}
	}
	return 0;
}
