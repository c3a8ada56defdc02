/* Loads the library that it is given, by tail calls, after more than a stack could hold. */
#include <dlfcn.h>
#include <unistd.h>

#define APART __attribute__((noinline))

APART static void *load(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

static void *(*volatile loader)(const char *name) = load;

APART void *through_pointer(const char *name)
{
	return loader(name);
}

/* In a library, this call goes through the PLT. */
APART static void *directly(const char *name)
{
	return through_pointer(name);
}

APART static void nap(void)
{
	usleep(2000);
}

APART long pong(long left);

APART long ping(long left)
{
	return left ? pong(left - 1) : 0;
}

long pong(long left)
{
	return left ? ping(left - 1) : 1;
}

int main(int argc, char **argv)
{
	nap();
	return argc != 2 || ping(1000000L * argc) || !directly(argv[1]);
}
