/* Writes nonsense over the memory that it shares with a recorder, from a seed. */
#include <stdint.h>
#include <unistd.h>

#include "awkward.h"

static TRACED void leaf(void)
{
	__asm__ volatile("");
}

static UNTRACED void scribble(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	for (char line[512]; fgets(line, sizeof(line), maps);) {
		if (!strstr(line, "/memfd:qprof"))
			continue;
		uint8_t *begin = (uint8_t *)strtoul(line, NULL, 16);
		size_t size = strtoul(strchr(line, '-') + 1, NULL, 16) - (uintptr_t)begin;
		/* Half of it goes where the headers are. */
		for (int i = 0; i < 200; i++) {
			size_t anywhere = random() % size;
			begin[i % 2 ? anywhere : anywhere / 65536 * 65536 + random() % 256] =
				random();
		}
	}
	fclose(maps);
}

static UNTRACED void nonsense(void)
{
	srandom(number_argument());
	for (int i = 0; i < 200000; i++)
		leaf();
	for (int round = 0; round < 20; round++) {
		scribble();
		usleep(5000);
	}
	_exit(0);
}

RUN_SCENARIO(SCENARIO(nonsense))
