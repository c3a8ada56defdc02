/* Functions that reach the loader by tail calls, through another binary or a pointer. */
#define _GNU_SOURCE
#include <dlfcn.h>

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
