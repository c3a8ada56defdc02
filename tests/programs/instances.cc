// Functions that differ only in their arguments or their line. With an argument it waits for a
// line, and built as a library it is a plugin that its own main() loads.
#include <cstdio>
#include <dlfcn.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

template <class Value> struct Cache {
	KEPT static void flush(unsigned us)
	{
		usleep(us + sizeof(Value));
	}
};

KEPT static void parse(int number)
{
	usleep(number);
}

KEPT static void parse(const char *text)
{
	usleep(*text);
}

static volatile unsigned pause_us = 1;

extern "C" void work()
{
	Cache<int>::flush(pause_us);
	Cache<long>::flush(pause_us * 20000);
	parse(static_cast<int>(pause_us));
	parse(pause_us ? "a" : "b");
}

int main(int argc, char **argv)
{
	if (argc > 1 && argv[1][0] == '/') {
		reinterpret_cast<void (*)()>(dlsym(dlopen(argv[1], RTLD_NOW), "work"))();
		return 0;
	}
	if (argc > 1) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	work();
}
