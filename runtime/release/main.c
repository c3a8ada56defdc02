/*
 * perf-release: outlives the recorder to give back what it held in the kernel. It is handed
 * descriptors from 3 on, and starts its work when its standard input ends.
 *
 *   perf-release events              closes them, slow as that is
 *   perf-release probes COMMAND...   writes each to descriptor 3, tracefs's uprobe_events
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define FIRST_FD 3
#define PAUSE_US 20000
#define MOST_TRIES 3000

/* Each close holds a lock that the next recording needs, so leave it gaps to get in. */
static void close_events(void)
{
	usleep(4 * PAUSE_US);
	for (int fd = FIRST_FD; close(fd) == 0; fd++)
		usleep(PAUSE_US);
}

/* Probes are busy until the kernel has closed the events of a recorder that was killed. */
static void remove_probes(const char *command)
{
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		if (write(FIRST_FD, command, strlen(command)) >= 0 || errno != EBUSY)
			return;
		usleep(PAUSE_US);
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	/* It ends by itself, and soon after whatever signal ends the recorder. */
	(void)signal(SIGTERM, SIG_IGN);
	(void)signal(SIGINT, SIG_IGN);
	(void)signal(SIGHUP, SIG_IGN);
	for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
		continue;
	if (strcmp(argv[1], "events") == 0)
		close_events();
	for (int i = 2; i < argc; i++)
		remove_probes(argv[i]);
	return 0;
}
