/* Functions whose symbols and addresses do not go one to one. */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

/* From awkward_plugin.c. */
void entry(void);

static volatile int moves;
static void (*volatile callback)(void);

/* A linker that folds identical code gives these one address. */
NOINLINE void open_valve(void)
{
	moves++;
}

NOINLINE void close_valve(void)
{
	moves++;
}

/* Only a second name. */
void shut_valve(void) __attribute__((weak, alias("close_valve")));

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
int scale(int factor)
{
	return moves * factor;
}

int main(void)
{
	open_valve();
	close_valve();
	close_valve();
	for (int i = 0; i < 5; i++)
		moves = scale(i);
	callback = entry;
	callback();
	return 0;
}
