/* Has marks, a counter, and names that are markup. It runs ROUNDS rounds, or for a minute. */
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned sum;

__attribute__((noinline)) static void work(void)
{
	for (unsigned i = 0; i < 200000; i++)
		sum += i;
}

__attribute__((noinline)) static void rest(void)
{
	usleep(2000);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 25000;
	const char *greeting = getenv("GREETING");
	puts(greeting ? greeting : "no greeting");
	fflush(stdout);
	qprof_thread_name("<script>");
	for (long round = 0; round < rounds; round++) {
		QPROF_BLOCK("</script><script>alert(1)</script><!--");
		qprof_counter("<img src=x onerror=alert(2)>", (double)(round % 5) - 1.5);
		if (round % 10 == 0)
			qprof_mark("<b>tenth</b>");
		work();
		rest();
	}
	return 0;
}
