/* Programs for the overhead budget and for patching in and out. Each says what it called. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "awkward.h"
#include "qprof.h"

#define FRAMES 100
#define CALLS 20000
#define SET_MDWE 65 /* PR_SET_MDWE, from Linux 6.3 */

static volatile long sink;

static TRACED void rest(void)
{
	usleep(20000);
}

/* Once it sleeps itself, and once in a callee that is recorded. */
static TRACED void tiny(long key)
{
	if (key == 60L * CALLS)
		usleep(60000);
	if (key == 70L * CALLS)
		rest();
	sink += key;
}

static TRACED void later(long key)
{
	sink ^= key;
}

static inline __attribute__((always_inline)) void churn(void)
{
	for (int i = 0; i < 10 * CALLS; i++)
		sink++;
}

static TRACED void frame(long number, void (*step)(long))
{
	for (long i = 0; i < CALLS; i++)
		step(number * CALLS + i);
	churn();
}

static TRACED void phases(void)
{
	for (long i = 0; i < 2 * FRAMES; i++)
		frame(i, i < FRAMES ? tiny : later);
}

/* Its outermost calls are open as it is dropped. */
static TRACED void descend(int depth)
{
	if (depth) {
		descend(depth - 1);
		descend(depth - 1);
	}
	sink++;
}

static TRACED void *climb(void *unused)
{
	for (int i = 0; i < 10; i++) {
		descend(16);
		usleep(100);
	}
	rest();
	return unused;
}

static TRACED void threads_and_child(void)
{
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		insist(pthread_create(&threads[i], NULL, climb, NULL) == 0);
	pid_t child = fork();
	climb(NULL);
	if (child == 0)
		_exit(0);
	waitpid(child, NULL, 0);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static TRACED void *brief(void *unused)
{
	for (long i = 1; i <= 500; i++)
		later(i);
	return unused;
}

static TRACED void short_threads(void)
{
	for (int i = 0; i < 400; i++) {
		pthread_t thread;
		insist(pthread_create(&thread, NULL, brief, NULL) == 0);
		pthread_join(thread, NULL);
	}
}

static UNTRACED void testify_to_code(const char *when)
{
	unsigned char code[12];
	memcpy(code, (const void *)later, sizeof(code));
	printf("{\"function\": \"%s\", \"code\": \"", when);
	for (size_t i = 0; i < sizeof(code); i++)
		printf("%02x", code[i]);
	puts("\"}");
}

static TRACED void pauses(void)
{
	testify_to_code("start");
	for (int round = 0; round < 3; round++) {
		qprof_start();
		testify_to_code("recording");
		brief(NULL);
		qprof_stop();
		frame(0, later);
		testify_to_code("paused");
	}
}

static TRACED void tags_late(long key)
{
	sink++;
	if (key == 50L * CALLS)
		qprof_tag_int("id", -1);
}

static TRACED void tags_early(long key)
{
	if (key == 0)
		qprof_tag_int("id", -2);
}

static TRACED void request(long number, void (*step)(long))
{
	qprof_tag_int("id", number);
	frame(number, later);
	for (long i = 0; i < CALLS; i++)
		step(number * CALLS + i);
	sink++;
}

static TRACED void *serve(void *unused)
{
	for (long i = 1; i <= 5; i++)
		request(i, tags_early);
	return unused;
}

static TRACED void tags(void)
{
	tags_early(0);
	for (long i = 10; i <= 50; i++)
		request(i, tags_late);
	pthread_t thread;
	insist(pthread_create(&thread, NULL, serve, NULL) == 0);
	pthread_join(thread, NULL);
}

/* Runs the other arguments where no memory may become executable. */
static UNTRACED void confined(void)
{
	if (prctl(SET_MDWE, 1, 0, 0, 0) != 0)
		exit(77);
	execv(arguments[2], arguments + 2);
}

RUN_SCENARIO(SCENARIO(phases), SCENARIO(threads_and_child), SCENARIO(short_threads),
	     SCENARIO(pauses), SCENARIO(tags), SCENARIO(confined))
