/* What the awkward programs share: each is a list of scenarios, chosen by the first argument. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRACED __attribute__((noinline))
#ifdef __clang__
#define UNTRACED __attribute__((no_instrument_function, xray_never_instrument))
#else
#define UNTRACED __attribute__((no_instrument_function))
#endif

struct scenario {
	const char *name;
	void (*run)(void);
};

static char **arguments;

#define RUN_SCENARIO(...)                                                                          \
	UNTRACED int main(int argc, char **argv)                                                   \
	{                                                                                          \
		const struct scenario scenarios[] = { __VA_ARGS__ };                               \
		arguments = argv;                                                                  \
		for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++)    \
			if (strcmp(argv[1], scenarios[i].name) == 0)                               \
				return scenarios[i].run(), 0;                                      \
		return 2;                                                                          \
	}
#define SCENARIO(name) { #name, name }

static inline UNTRACED void testify(const char *function, long calls)
{
	printf("{\"function\": \"%s\", \"calls\": %ld}\n", function, calls);
	fflush(stdout);
}

static inline UNTRACED void insist(int condition)
{
	if (!condition) {
		perror("a step of the scenario failed");
		exit(99);
	}
}

static inline UNTRACED long number_argument(void)
{
	return strtol(arguments[2], NULL, 10);
}
