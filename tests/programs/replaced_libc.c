/* A program with its own instrumented versions of libc's functions, and threads that are hard to
 * serve. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "awkward.h"

#define ALIGNMENT 64
#define HOUR 3600

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(ALIGNMENT) char heap[64 << 20];
static size_t heap_used;
static __thread long replaced_calls;

static TRACED void *carve(size_t size)
{
	void *block = heap + heap_used;
	heap_used += (size + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
	return block;
}

/* Only what it calls under its lock is traced, so a thread's first hook can come with the lock
 * held. */
UNTRACED void *malloc(size_t size)
{
	replaced_calls++;
	pthread_mutex_lock(&heap_lock);
	void *block = carve(size);
	pthread_mutex_unlock(&heap_lock);
	return block;
}

UNTRACED void free(void *block)
{
	(void)block;
}

UNTRACED void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

UNTRACED void *realloc(void *block, size_t size)
{
	void *larger = malloc(size);
	return block ? memmove(larger, block, size) : larger;
}

/* As libfaketime would. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
	replaced_calls++;
	int result = (int)syscall(SYS_clock_gettime, clock, now);
	now->tv_sec += clock == CLOCK_MONOTONIC ? HOUR : 0;
	return result;
}

size_t strlen(const char *text)
{
	replaced_calls++;
	return (size_t)((const char *)rawmemchr(text, 0) - text);
}

static UNTRACED void *allocate_first(void *unused)
{
	free(malloc(1));
	return unused;
}

static TRACED void leaf(void)
{
	__asm__ volatile("");
}

static TRACED void nap(void)
{
	usleep(100000);
}

static UNTRACED void *call_and_check(void *unused)
{
	insist(!dlopen("/nonexistent", RTLD_NOW));
	long before = replaced_calls;
	errno = EDOM;
	for (int i = 0; i < 100000; i++)
		leaf();
	insist(errno == EDOM);
	testify("replaced", replaced_calls - before);
	insist(dlerror() != NULL);
	nap();
	return unused;
}

static UNTRACED void run_on_least_stack(void *(*function)(void *))
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	insist(!pthread_create(&thread, &attributes, function, NULL) &&
	       !pthread_join(thread, NULL));
}

static UNTRACED void all(void)
{
	pthread_t thread;
	run_on_least_stack(allocate_first);
	insist(!pthread_create(&thread, NULL, call_and_check, NULL) && !pthread_join(thread, NULL));
}

RUN_SCENARIO(SCENARIO(all))
