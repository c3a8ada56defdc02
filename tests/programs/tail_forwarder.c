/* A library that is not instrumented, and whose functions are each one jump to the loader. */
#define _GNU_SOURCE
#include <dlfcn.h>

void *forward_open(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

void *forward_open_apart(const char *name)
{
	return dlmopen(LM_ID_NEWLM, name, RTLD_NOW);
}

void *forward_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

/* Whether the loader's complaint reaches this library's own libc. */
int is_told_why(void)
{
	return !dlopen("/nonexistent", RTLD_NOW) && dlerror();
}
