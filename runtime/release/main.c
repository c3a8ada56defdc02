/*
 * perf-release: outlives the recorder to give back what it held in the kernel. It is handed
 * descriptors from 3 on, and starts its work when its standard input ends.
 *
 *   perf-release events              closes them, slow as that is
 *   perf-release probes COMMAND...   writes each to descriptor 3, tracefs's uprobe_events, after
 *                                    the end of the process that descriptor 4 stands for
 */
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum {
	FIRST_FD = 3,
	RECORDER_FD
};

#define PAUSE_US 20000
#define GRACE_US 500000

/* Each close holds a lock that the next recording needs, so leave it gaps to get in. */
static void close_events(void)
{
	usleep(4 * PAUSE_US);
	for (int fd = FIRST_FD; close(fd) == 0; fd++)
		usleep(PAUSE_US);
}

/*
 * Removing probes that are in use corrupts the kernel's memory. The recorder's events are closed
 * once it has wholly ended; the grace is for the copies of a thread that was just then exiting.
 */
static int remove_probes(char **commands)
{
	struct pollfd recorder = { RECORDER_FD, POLLIN, 0 };
	if (poll(&recorder, 1, -1) != 1 || !(recorder.revents & POLLIN))
		return 1;
	usleep(GRACE_US);
	int status = 0;
	for (; *commands; commands++)
		status |= write(FIRST_FD, *commands, strlen(*commands)) < 0;
	return status;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	/* It ends by itself, soon after whatever signal ends the recorder. */
	(void)signal(SIGTERM, SIG_IGN);
	(void)signal(SIGINT, SIG_IGN);
	(void)signal(SIGHUP, SIG_IGN);
	char byte;
	bool recorder_did_it = read(STDIN_FILENO, &byte, 1) > 0;
	if (strcmp(argv[1], "events") == 0)
		close_events();
	else if (!recorder_did_it)
		return remove_probes(argv + 2);
	return 0;
}
