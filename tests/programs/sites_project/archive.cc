#include "shared.h"

int defined_nowhere();

// The program links only if the linker can discard this.
#ifdef HAS_GARBAGE
int garbage()
{
	return defined_nowhere() + 1;
}
#endif

__attribute__((noinline)) int in_archive(int value)
{
	if (value == 2)
		throw value;
	return doubled(value) + 1;
}
