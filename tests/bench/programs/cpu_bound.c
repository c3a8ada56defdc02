/* `mix ROUNDS` runs eight functions of different cost; `calls N` calls one that does nothing. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../../programs/stopwatch.h"

static volatile uint64_t sink = 1;

#define KERNEL(name, steps)                                                                        \
	static __attribute__((noinline)) void name(void)                                           \
	{                                                                                          \
		uint64_t state = sink;                                                             \
		for (int i = 0; i < 25000 * (steps); i++)                                          \
			state = state * 6364136223846793005U + (state >> 29);                      \
		sink = state;                                                                      \
	}

KERNEL(first, 24)
KERNEL(second, 18)
KERNEL(third, 13)
KERNEL(fourth, 10)
KERNEL(fifth, 7)
KERNEL(sixth, 4)
KERNEL(seventh, 2)
KERNEL(eighth, 1)

__attribute__((noinline)) void probed(void)
{
	sink++;
}

int main(int argc, char **argv)
{
	static void (*const kernels[])(void) = { first, second, third,   fourth,
						 fifth, sixth,  seventh, eighth };
	if (argc != 3)
		return 2;
	int is_mix = strcmp(argv[1], "mix") == 0;
	long long start = stopwatch_now();
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		for (int i = 0; is_mix && i < 8; i++)
			kernels[i]();
		probed();
	}
	stopwatch_print(argv[1], start);
	return 0;
}
