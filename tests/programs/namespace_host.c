/* Opens a library, by default in a new namespace, and succeeds if its function says yes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

#ifndef NAMESPACE
#define NAMESPACE LM_ID_NEWLM
#endif

int main(int argc, char **argv)
{
	void *library = argc == 3 ? dlmopen(NAMESPACE, argv[1], RTLD_NOW) : NULL;
	int (*function)(void) = library ? dlsym(library, argv[2]) : NULL;
	return !function || !function();
}
