/* Uses all of qprof.h, as C or as C++. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <qprof.h>

static void step(int number)
{
	QPROF_FUNCTION();
	char name[32];
	snprintf(name, sizeof(name), "phase é%d", number % 2);
	qprof_block_begin(name);
	{
		QPROF_BLOCK("nap");
		usleep(5000);
	}
	qprof_block_end();
	qprof_counter("progress", number + 0.5);
}

static void steps(int count)
{
	for (int i = 0; i < count; i++)
		step(i);
}

/* With two arguments, it pauses and resumes through those signals. */
int main(int argc, char **argv)
{
	qprof_thread_name("a name that is longer than the kernel's");
	QPROF_BLOCK("all");
	steps(4);
	if (argc > 2)
		raise((int)strtol(argv[1], NULL, 10));
	else
		qprof_stop();
	steps(40);
	if (argc > 2)
		raise((int)strtol(argv[2], NULL, 10));
	else
		qprof_start();
	qprof_mark("resumed");
	steps(2);
	puts("finished");
	return 0;
}
