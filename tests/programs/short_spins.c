/* Calls whose times take one, two and three bytes in a recording. Each lasts at least its name. */
#include "stopwatch.h"

#define SPIN(name, ns)                                                                             \
	__attribute__((noinline)) static void name(void)                                           \
	{                                                                                          \
		for (long long end = stopwatch_now() + (ns); stopwatch_now() < end;)               \
			continue;                                                                  \
	}

SPIN(ns_50, 50)
SPIN(ns_3000, 3000)
SPIN(ns_40000, 40000)

int main(void)
{
	for (int i = 0; i < 200; i++) {
		ns_50();
		ns_3000();
		ns_40000();
	}
}
