/* A library that is built twice, with the same layout and another NAME. */
#ifndef NAME
#define NAME unnamed
#endif

static __attribute__((noinline)) void NAME(void)
{
	__asm__ volatile("");
}

static __attribute__((constructor)) void on_load(void)
{
	NAME();
}

void entry(void)
{
	NAME();
}
