/* Reaches the loader by tail calls that leave this binary, and prints whether each one worked. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define APART __attribute__((noinline))

void *forward_open(const char *name);
void *forward_open_apart(const char *name);
void *forward_next(const char *name);

static void *(*volatile versioned)(void *handle, const char *name, const char *version) = dlvsym;

APART void *inner(const char *name)
{
	return forward_open(name);
}

APART void *outer(const char *name)
{
	return inner(name);
}

APART void *open_apart(const char *name)
{
	return forward_open_apart(name);
}

APART void *next(const char *name)
{
	return forward_next(name);
}

APART void *through_pointer(const char *name, const char *version)
{
	return versioned(RTLD_NEXT, name, version);
}

APART void nap(void)
{
	usleep(2000);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	/* The search from here finds libqprof.so, and one that starts there does not. */
	printf("%d %d %d %d\n", open_apart(argv[1]) != NULL, outer(argv[1]) != NULL,
	       next("qprof_mark") != NULL, through_pointer("qprof_mark", "QPROF_0.1") != NULL);
	nap();
	return 0;
}
