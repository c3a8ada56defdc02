/* Two versions of a program, by -DVERSION=1 and 2. It is linked with diff_neighbour.c. */
#include <unistd.h>

#ifndef VERSION
#define VERSION 1
#endif
#define TRACED static __attribute__((noinline, noclone))

void neighbour(void);

TRACED void helper(void)
{
	usleep(VERSION == 1 ? 20000 : 200000);
}

TRACED void steady(void)
{
}

TRACED void more_often(void)
{
}

#if VERSION == 1
#define CHANGING dropped
#else
#define CHANGING added
#endif

TRACED void CHANGING(void)
{
}

int main(void)
{
	/* The order in which the two helpers appear must not matter. */
	if (VERSION == 1)
		neighbour();
	helper();
	if (VERSION == 2)
		neighbour();
	steady();
	for (int i = 0; i < 10 * VERSION; i++)
		more_often();
	CHANGING();
	return 0;
}
