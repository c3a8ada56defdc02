/* Prints whether the loader acted for this program in each function of tail_jumps.c. */
#include <stdio.h>
#include <unistd.h>

void *outer(const char *name);
void *open_apart(const char *name);
void *next(const char *name);
void *through_pointer(const char *name, const char *version);

__attribute__((noinline)) void nap(void)
{
	usleep(2000);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	/* The search from here finds libqprof.so, and one that starts there does not. */
	printf("%d %d %d %d\n", open_apart(argv[1]) != NULL, outer(argv[1]) != NULL,
	       next("qprof_mark") != NULL, through_pointer("qprof_mark", "QPROF_0.1") != NULL);
	nap();
	return 0;
}
