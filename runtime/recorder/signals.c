#include "runtime/recorder/signals.h"

#include <glib.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t original_mask;
static struct sigaction original_child_action;

int qp_signals_open(void)
{
	static const int numbers[] = {
		SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2
	};
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &original_child_action);
	sigset_t taken;
	sigemptyset(&taken);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		struct sigaction action;
		sigaction(numbers[i], NULL, &action);
		/* A script's `qprof attach &` starts with SIGINT ignored, yet is ended by it. */
		if (action.sa_handler != SIG_IGN || numbers[i] == SIGINT)
			sigaddset(&taken, numbers[i]);
	}
	/* These two become errors of write() and read(). */
	sigset_t blocked = taken;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGTTIN);
	sigprocmask(SIG_BLOCK, &blocked, &original_mask);
	return signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool qp_signals_read(int fd, struct qp_signal *received)
{
	struct signalfd_siginfo info;
	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return false;
	received->number = (int)info.ssi_signo;
	/* A hang-up goes to the session's leader alone. */
	received->from_terminal =
		info.ssi_code == SI_KERNEL && (info.ssi_signo != SIGHUP || getsid(0) != getpid());
	return true;
}

void qp_signals_restore(void)
{
	sigaction(SIGCHLD, &original_child_action, NULL);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
}
