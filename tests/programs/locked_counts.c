/* Locks its memory, and has so many call sites that their counts take two segments of the table. */
#include <stdio.h>
#include <sys/mman.h>

#define TIMES_4(code) code code code code
#define TIMES_1024(code) TIMES_4(TIMES_4(TIMES_4(TIMES_4(TIMES_4(code)))))

static __attribute__((noinline)) void leaf(void)
{
	__asm__ volatile("");
}

// NOLINTNEXTLINE(readability-function-size): the call sites are what is tested
int main(void)
{
	printf("%d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
	TIMES_1024(leaf(); leaf(); leaf(); leaf(); leaf();)
	return 0;
}
