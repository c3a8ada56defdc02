// A program, an archive and a shared library, with a recipe for each build system.
#include "shared.h"

int main()
{
	int sum = 0;
	for (volatile int i = 0; i < 3; i = i + 1) {
		try {
			sum += in_library(doubled(+i));
			sum += in_archive(i);
		} catch (int) {
			sum += 100;
		}
	}
	return sum != 113;
}
