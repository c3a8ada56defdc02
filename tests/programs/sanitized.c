/* For builds with a sanitizer. With an argument, it writes past the end of a block. */
#include <stdlib.h>

#ifdef OWN_DEFAULTS
__attribute__((no_instrument_function, no_sanitize_address)) const char *
__asan_default_options(void)
{
	return "exitcode=42";
}
#endif

__attribute__((noinline)) static void fill(volatile char *block, int size)
{
	for (int i = 0; i < size; i++)
		block[i] = 1;
}

int main(int argc, char **argv)
{
	(void)argv;
	char *block = malloc(1);
	fill(block, argc);
	free(block);
	return 0;
}
