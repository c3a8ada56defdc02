/*
 * A second witness of call counts, in the same run as the profiler. Linked with
 * -Wl,--wrap=__cyg_profile_func_enter, it counts each entry and jumps on to the real hook.
 * At exit it prints "count OFFSET CALLS" for each function. For programs of one thread.
 */
#include <stdint.h>
#include <stdio.h>

#define UNTRACED __attribute__((no_instrument_function))

void __real___cyg_profile_func_enter(void *function, void *call_site);
extern const char __executable_start[];

enum {
	PROGRAM_SIZE_LIMIT = 4 << 20
};

static uint32_t calls[PROGRAM_SIZE_LIMIT];

UNTRACED void __wrap___cyg_profile_func_enter(void *function, void *call_site)
{
	uintptr_t offset = (uintptr_t)function - (uintptr_t)__executable_start;
	calls[offset < PROGRAM_SIZE_LIMIT ? offset : 0]++;
	__real___cyg_profile_func_enter(function, call_site);
}

static UNTRACED __attribute__((destructor)) void print_counts(void)
{
	for (unsigned offset = 0; offset < PROGRAM_SIZE_LIMIT; offset++)
		if (calls[offset])
			printf("count %x %u\n", offset, calls[offset]);
}
