/* Knows no exceptions, but lends dispatch() to a plugin that throws through it. */
#include <dlfcn.h>
#include <stdio.h>

typedef void action(void);
typedef void dispatcher(action *);

__attribute__((noinline)) void dispatch(action *act)
{
	act();
}

int main(int argc, char **argv)
{
	void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
	void (*run)(dispatcher *) = plugin ? dlsym(plugin, "throw_through") : NULL;
	if (!run)
		return 1;
	run(dispatch);
	puts("survived");
	return 0;
}
