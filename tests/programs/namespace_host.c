/* Opens a library in a namespace of its own, and exits with 0 if its function says yes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	void *library = argc == 3 ? dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW) : NULL;
	int (*function)(void) = library ? dlsym(library, argv[2]) : NULL;
	return !function || !function();
}
