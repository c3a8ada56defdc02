/* Workloads for sampling and probes, which need no instrumentation. The argument names one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL
#define KEPT __attribute__((noinline, noclone))
#define UNTRACED __attribute__((no_instrument_function))
#define INLINED static inline __attribute__((always_inline, no_instrument_function))
#define NO_TAIL_CALL __asm__ volatile("")

static volatile long sink;

INLINED long long read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

INLINED void spin(long long cpu_ns)
{
	for (long long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 100000; i++)
			sink++; /* the hot line */
}

static UNTRACED void witness(const char *name, void (*function)(void))
{
	long long wall = read_clock(CLOCK_MONOTONIC), cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
	function();
	printf("{\"function\": \"%s\", \"wall_ns\": %lld, \"cpu_ns\": %lld}\n", name,
	       read_clock(CLOCK_MONOTONIC) - wall, read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu);
}

static KEPT void chatter(void)
{
	for (int i = 0; i < 1000; i++) {
		usleep(1000); /* the sleepy line */
		printf("%d\n", i);
	}
}

static KEPT void heavy(void)
{
	spin(300 * MS);
}

static KEPT void light(void)
{
	spin(100 * MS);
}

static KEPT void burst(void)
{
	for (int i = 0; i < 100000; i++)
		sink++;
}

/* Each burst is shorter than the sampling period, and ends in a wait. */
static KEPT void bursts(void)
{
	for (long long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 200 * MS;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end; usleep(100))
		burst();
}

static KEPT UNTRACED void hidden_helper(void)
{
	spin(100 * MS);
}

static KEPT void mixed(void)
{
	spin(100 * MS);
	hidden_helper();
	usleep(100000);
	NO_TAIL_CALL;
}

static KEPT void on_signal(int number)
{
	spin(50 * MS + number);
}

static KEPT void interrupted(void)
{
	(void)signal(SIGUSR1, on_signal);
	(void)raise(SIGUSR1);
	NO_TAIL_CALL;
}

static KEPT void deep(int levels) // NOLINT(misc-no-recursion)
{
	volatile char padding[256];
	padding[0] = 0;
	if (levels)
		deep(levels - 1);
	else
		spin(30 * MS);
	sink += padding[0];
}

static KEPT void hop(void)
{
	for (int i = 0; i <= 20; i++) {
		cpu_set_t set;
		CPU_ZERO(&set);
		CPU_SET(i % 2, &set);
		sched_setaffinity(0, sizeof(set), &set);
	}
}

KEPT void step_leaf(void)
{
	sink++;
}

KEPT void step_branch(void)
{
	step_leaf();
	step_leaf();
	NO_TAIL_CALL;
}

KEPT void step_tail(void)
{
	sink++;
	step_leaf();
}

KEPT void step_nap(void)
{
	usleep(10000);
	NO_TAIL_CALL;
}

static KEPT void *walk(void *unused)
{
	for (int i = 0; i < 500; i++) {
		step_branch();
		step_tail();
	}
	step_nap();
	return unused;
}

/* walk() runs four times: here, in two threads and in a child. */
static KEPT void family(void)
{
	pthread_t threads[2];
	pid_t child = fork();
	walk(NULL);
	if (child == 0)
		_exit(0);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, walk, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	waitpid(child, NULL, 0);
}

static jmp_buf escape;

KEPT void step_jump(void)
{
	longjmp(escape, 1);
}

KEPT void step_outer(void)
{
	for (volatile int i = 0; i < 100; i++)
		if (!setjmp(escape))
			step_jump();
	step_leaf();
	NO_TAIL_CALL;
}

static KEPT void *stuck(void *unused)
{
	pause();
	return unused;
}

/* For each number on standard input, makes that many calls and says so. */
static KEPT void serve(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, stuck, NULL);
	pthread_setname_np(thread, "stuck");
	char line[32] = "ready\n";
	do {
		for (long calls = strtol(line, NULL, 10); calls > 0; calls--)
			step_leaf();
		if (strcmp(line, "light\n") == 0)
			light();
		(void)fputs(line, stdout);
		(void)fflush(stdout);
	} while (fgets(line, sizeof(line), stdin));
}

static KEPT void load(void)
{
	double (*cube_root)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
	for (long long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 50 * MS;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 1000; i++)
			sink += (long)cube_root(i);
}

static KEPT void *nothing(void *unused)
{
	return unused;
}

/* On one CPU, so that each switch is between the parent and a thread that is about to end. */
static KEPT void spawner(void)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
	for (long long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 50 * MS;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;) {
		pthread_t thread;
		burst();
		pthread_create(&thread, NULL, nothing, NULL);
		pthread_join(thread, NULL);
	}
}

static KEPT void too_deep(void)
{
	deep(100);
	NO_TAIL_CALL;
}

int main(int argc, char **argv)
{
#define WORKLOAD(name) { #name, name }
	static const struct {
		const char *name;
		void (*run)(void);
	} workloads[] = { WORKLOAD(chatter),     WORKLOAD(heavy),      WORKLOAD(light),
			  WORKLOAD(bursts),      WORKLOAD(mixed),      WORKLOAD(too_deep),
			  WORKLOAD(interrupted), WORKLOAD(hop),        WORKLOAD(family),
			  WORKLOAD(serve),       WORKLOAD(step_outer), WORKLOAD(load),
			  WORKLOAD(spawner) };
	for (int word = 1; word < argc; word++)
		for (size_t i = 0; i < sizeof(workloads) / sizeof(workloads[0]); i++)
			if (strcmp(argv[word], workloads[i].name) == 0)
				witness(workloads[i].name, workloads[i].run);
	return 0;
}
