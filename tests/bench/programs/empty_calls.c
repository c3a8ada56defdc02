/* Makes ROUNDS calls of a function that does nothing. */
#include "turns.h"

__attribute__((noinline)) static void step(void)
{
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	for (long long start = 0; next_turn(&start);)
		for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds--;)
			step();
}
