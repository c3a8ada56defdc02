/* Forks two workers, and then only waits for the end of its input, as they do between rounds. */
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) int work(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	int rounds = 0;
	while (poll(&input, 1, 10) == 0)
		rounds++;
	return rounds;
}

int main(void)
{
	for (int i = 0; i < 2; i++)
		if (fork() == 0)
			_exit(work() < 0);
	puts("ready");
	fflush(stdout);
	while (wait(NULL) > 0)
		continue;
	return 0;
}
