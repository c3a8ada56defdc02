/* Spends its time in code that is hard to name: `generated`, or a library that it opens. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifndef FUNCTION
#define FUNCTION work
#endif

static volatile long sink;

__attribute__((noinline)) void FUNCTION(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
		for (int i = 0; i < 100000; i++)
			sink++;
}

/* It ends in a jump through a pointer. */
__attribute__((noinline)) void hand_on(void (*volatile function)(void))
{
	function();
}

/* x86-64: clears the frame pointer, as some runtimes do, and counts down from 2^28. */
static void run_generated_code(void)
{
	static const char code[] = "\x55\x31\xed\xb9\x00\x00\x00\x10\xff\xc9\x75\xfc\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	hand_on(memcpy(page, code, sizeof(code)));
}

/* Calls the library's function for each line of input, and answers it. */
static void serve(const char *library, const char *name)
{
	void (*function)(void) = dlsym(dlopen(library, RTLD_NOW), name);
	char line[32] = "ready\n";
	while (fputs(line, stdout) >= 0 && fflush(stdout) == 0 && fgets(line, sizeof(line), stdin))
		function();
}

int main(int argc, char **argv)
{
	if (argc > 2)
		serve(argv[1], argv[2]);
	else if (argc > 1 && strcmp(argv[1], "generated") == 0)
		run_generated_code();
	else
		hand_on(FUNCTION);
	return 0;
}
