/* A C program that loads each plugin by itself, calls its entry() and unloads it. */
#include <dlfcn.h>

#include "awkward.h"

UNTRACED int main(int argc, char **argv)
{
	arguments = argv;
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(arguments[i], RTLD_LAZY | RTLD_LOCAL);
		insist(plugin != NULL);
		((void (*)(void))dlsym(plugin, "entry"))();
		dlclose(plugin);
	}
	return 0;
}
