/* Known call counts, for PROFDIR and QCONN_PROFILER. The first argument chooses what it does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACED static __attribute__((noipa))
#define UNTRACED static __attribute__((no_instrument_function))
#define THREADS 4

static volatile sig_atomic_t own_ticks;

UNTRACED double cpu_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

TRACED void spin(double seconds)
{
	double end = cpu_seconds() + seconds;
	do {
		for (volatile int i = 0; i < 100000; i++)
			;
	} while (cpu_seconds() < end);
}

/* Every register that carries an argument. */
TRACED double leaf(long a, long b, long c, long d, long e, long f, double g, double h, double i,
		   double j, double k, double l, double m, double n)
{
	return (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f) + g + 2 * h + 3 * i + 4 * j +
	       5 * k + 6 * l + 7 * m + 8 * n;
}

TRACED void leaves(int count)
{
	while (count--)
		if (leaf(1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6, 7, 8) != 91 + 204)
			abort();
}

TRACED void *worker(void *unused)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	leaves(100000);
	spin(0.1);
	return unused;
}

UNTRACED void threads(void)
{
	pthread_t workers[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&workers[i], NULL, worker, NULL);
	/* glibc tells each thread by a signal. */
	if (setgid(getgid()) != 0)
		abort();
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i], NULL);
}

UNTRACED void forks(void)
{
	leaves(5);
	if (chdir("/") != 0)
		abort();
	for (int child = 1; child <= 3; child++) {
		if (fork() != 0)
			continue;
		leaves(100 * child);
		spin(0.05);
		if (child == 1)
			exit(0);
		if (child == 2)
			execlp("true", "true", NULL);
		_exit(child == 3 ? 0 : 1);
	}
	for (int status; wait(&status) > 0;)
		if (status)
			abort();
}

UNTRACED void on_own_tick(int number)
{
	own_ticks += number == SIGPROF;
}

/* Prints how many sleeps were interrupted, and whether its own timer and signals are in order. */
UNTRACED void signals(void)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigset_t all, none, pending;
	sigfillset(&all);
	sigemptyset(&none);
	sigprocmask(SIG_BLOCK, &all, NULL);
	int interrupted = 0;
	for (int i = 0; i < 2000; i++) {
		spin(0);
		interrupted += usleep(20) != 0;
		interrupted += ppoll(NULL, 0, &(struct timespec){ .tv_nsec = 20000 }, &none) != 0;
	}
	sigpending(&pending);
	signal(SIGPROF, on_own_tick);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
	spin(0.2);
	printf("%d %d %d\n", interrupted, sigisemptyset(&pending), own_ticks > 0 && own_ticks < 30);
}

UNTRACED void libraries(char **paths)
{
	for (int calls = 3; *paths; paths++, calls++) {
		void *library = dlopen(*paths, RTLD_NOW);
		void (*entry)(void) = dlsym(library, "entry");
		for (int i = 0; i < calls; i++)
			entry();
		dlclose(library);
	}
}

TRACED void early(void)
{
	spin(0.1);
}

/* Makes as many calls as each line of its input says. */
UNTRACED void serve(void)
{
	early();
	char line[32] = "1000";
	do {
		leaves((int)strtol(line, NULL, 10));
		puts("done");
		fflush(stdout);
	} while (fgets(line, sizeof(line), stdin));
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";
	if (strcmp(what, "threads") == 0)
		threads();
	else if (strcmp(what, "forks") == 0)
		forks();
	else if (strcmp(what, "signals") == 0)
		signals();
	else if (strcmp(what, "libraries") == 0)
		libraries(argv + 2);
	else if (strcmp(what, "serve") == 0)
		serve();
	else
		early();
	return 0;
}
