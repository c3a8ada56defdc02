/* Starts the program in two steps, so that the sources can be opened on it before it execs. */
#pragma once
#include <sys/types.h>

#include "common/error.h"

struct qp_program {
	char *path; /* absolute */
	char **arguments;
	const char *cwd;       /* or NULL */
	bool without_input;    /* standard input is the control channel */
	bool output_to_errors; /* standard output is the control channel */

	pid_t pid; /* 0 until it is forked */
	int gate;
	bool ended;
	int status; /* the exit status, or 128 plus the signal */
	int signal; /* that ended it, or 0 */
};

/* Looks the name up as the shell would, in the program's own PATH and working folder. */
char *qp_program_find(const char *name, char **environment, const char *cwd, GError **error);

/* The child sleeps until it is released, and exits if the recorder dies first. */
bool qp_program_fork(struct qp_program *program, char **environment, GError **error);
/* Returns once it has exec'd. */
bool qp_program_release(struct qp_program *program, GError **error);
/* Ends a child that was never released. */
void qp_program_clear(struct qp_program *program);

int qp_shell_status(int wait_status);
