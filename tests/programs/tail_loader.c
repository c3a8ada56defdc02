/* Loads the library that it is given, at the end of a chain of tail calls. */
#include <dlfcn.h>
#include <unistd.h>

#define APART __attribute__((noinline))

APART static void *load(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

static void *(*volatile loader)(const char *name) = load;

APART static void *through_pointer(const char *name)
{
	return loader(name);
}

APART static void *directly(const char *name)
{
	return through_pointer(name);
}

APART static void nap(void)
{
	usleep(2000);
}

int main(int argc, char **argv)
{
	nap();
	return argc != 2 || !directly(argv[1]);
}
