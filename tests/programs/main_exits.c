/* Prints "ready PID" once its main thread has ended, and works on in another. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_t main_thread;

__attribute__((noinline)) void work(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

static void *serve(void *unused)
{
	pthread_join(main_thread, NULL);
	printf("ready %d\n", getpid());
	fflush(stdout);
	for (;; usleep(1000))
		work();
	return unused;
}

int main(void)
{
	pthread_t thread;
	main_thread = pthread_self();
	pthread_create(&thread, NULL, serve, NULL);
	pthread_exit(NULL);
}
