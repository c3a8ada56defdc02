/* Starts this many short processes, one after the other, inside one call. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static void work(void)
{
	__asm__ volatile("");
}

__attribute__((noinline)) static int run_all(long count)
{
	for (long i = 0; i < count; i++) {
		pid_t child = fork();
		if (child == 0) {
			work();
			exit(0);
		}
		if (child < 0 || waitpid(child, NULL, 0) != child)
			return 1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	return argc == 2 ? run_all(strtol(argv[1], NULL, 10)) : 2;
}
