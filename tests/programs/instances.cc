// Functions that differ only in their arguments or their line. Built as a library it is a plugin,
// which its own main() loads if given the path. With "wait" last, it waits for a line at each step.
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

__attribute__((always_inline, no_instrument_function)) static inline void
wait_for_line(const char *said)
{
	puts(said);
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	bool waits = argc > 1 && argv[argc - 1][0] == 'w';
	if (waits)
		wait_for_line("ready");
	if (argc == 1 || argv[1][0] != '/') {
		work();
		return 0;
	}
	void *plugin = dlopen(argv[1], RTLD_NOW);
	if (waits)
		wait_for_line("loaded");
	reinterpret_cast<void (*)()>(dlsym(plugin, "work"))();
}
