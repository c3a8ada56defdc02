/*
 * A program that is started without qprof's variables is not recorded. Its environment is the
 * user's and stays as it is, so the recording says what is missing. libc's functions here start
 * programs without passing the wrappers of exec.
 */
#include "runtime/hooks/entry/new_programs.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/process/shared.h"
#include "runtime/hooks/system/inherited_sandbox.h"

/* `prefix` is a name and "=". */
static const char *find_value(char *const *environment, const char *prefix)
{
	for (; environment && *environment; environment++)
		if (strncmp(*environment, prefix, strlen(prefix)) == 0)
			return *environment + strlen(prefix);
	return NULL;
}

static bool preloads_hooks(char *const *environment)
{
	const char *preload = find_value(environment, "LD_PRELOAD=");
	return preload && strstr(preload, "libqprof.so");
}

/* A process that was attached to has no variables to pass on. */
void qp_new_program_check(char *const *environment)
{
	if (!qp_process_gate())
		return;
	const struct qp_control *control = qp_process.control;
	const struct qp_environment *own = &qp_process.environment;
	const char *needed = NULL;
	bool is_invited = QP_LOAD(control->session) && own->invitation.socket;
	if (is_invited)
		needed = QP_RECORDER_VARIABLE "=";
	/* A shell that merely has the variable exported is making no recording. */
	else if (control->own_route == QP_ROUTE_FILE && QP_LOAD(control->has_calls))
		needed = "QPROF_FILE=";
	if (needed && !find_value(environment, needed))
		qp_process_note(QP_NOTE_CLEARED_ENVIRONMENT);
	else if (needed && own->is_preloaded && !preloads_hooks(environment))
		qp_process_note(QP_NOTE_REPLACED_PRELOAD);
	else if (is_invited && qp_shared_is_cut_off())
		qp_process_note(QP_NOTE_OTHER_NETWORK);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
#define DEFINE_SPAWN(name, which)                                                                  \
	QP_EXPORT int name(pid_t *pid, const char *file,                                           \
			   const posix_spawn_file_actions_t *actions,                              \
			   const posix_spawnattr_t *attributes, char *const arguments[],           \
			   char *const environment[])                                              \
	{                                                                                          \
		qp_new_program_check(environment);                                                 \
		char *room[qp_sandbox_room_to_mark(environment)];                                  \
		return QP_REAL(name, which)(pid, file, actions, attributes, arguments,             \
					    qp_sandbox_mark(environment, room));                   \
	}

DEFINE_SPAWN(posix_spawn, QP_WRAPPED_POSIX_SPAWN)
DEFINE_SPAWN(posix_spawnp, QP_WRAPPED_POSIX_SPAWNP)

QP_EXPORT int system(const char *command)
{
	qp_new_program_check(environ);
	return QP_REAL(system, QP_WRAPPED_SYSTEM)(command);
}

QP_EXPORT FILE *popen(const char *command, const char *mode)
{
	qp_new_program_check(environ);
	return QP_REAL(popen, QP_WRAPPED_POPEN)(command, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
