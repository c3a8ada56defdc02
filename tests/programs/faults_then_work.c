/* After a line of input it has many page faults below a large frame, and then it computes. */
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#define PAGE 4096
#define PAGES 4000L

static __attribute__((noinline)) void compute(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

int main(void)
{
	volatile char frame[16 * 1024];
	volatile char *memory = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)memory, PAGES * PAGE, MADV_NOHUGEPAGE);
	puts("ready");
	fflush(stdout);
	frame[0] = (char)getchar();
	for (long page = 0; page < PAGES; page++)
		memory[page * PAGE] = frame[0];
	compute();
	puts("done");
	fflush(stdout);
	getchar();
	return 0;
}
