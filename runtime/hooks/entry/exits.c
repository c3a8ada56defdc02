/* Without these wrappers an exec or an _exit() would look like a crash. */
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/hooks/entry/end.h"
#include "runtime/hooks/entry/new_programs.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/system/inherited_sandbox.h"

/* Returns the environment for the new program. */
static char *const *before_exec(char *const *environment, char **room)
{
	qp_new_program_check(environment);
	qp_end_by_exec();
	qp_counts_before_exec();
	return qp_sandbox_mark(environment, room);
}

static int after_failed_exec(int result)
{
	qp_end_cancel();
	qp_counts_after_failed_exec();
	return result;
}

static int exec_path(const char *path, char *const *arguments, char *const *environment)
{
	char *room[qp_sandbox_room_to_mark(environment)];
	environment = before_exec(environment, room);
	return after_failed_exec(QP_REAL(execve, QP_WRAPPED_EXECVE)(path, arguments, environment));
}

static int exec_search(const char *file, char *const *arguments, char *const *environment)
{
	char *room[qp_sandbox_room_to_mark(environment)];
	environment = before_exec(environment, room);
	return after_failed_exec(
		QP_REAL(execvpe, QP_WRAPPED_EXECVPE)(file, arguments, environment));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
QP_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	return exec_path(path, arguments, environment);
}

QP_EXPORT int execv(const char *path, char *const arguments[])
{
	return exec_path(path, arguments, environ);
}

QP_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
	return exec_search(file, arguments, environment);
}

QP_EXPORT int execvp(const char *file, char *const arguments[])
{
	return exec_search(file, arguments, environ);
}

QP_EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
	char *room[qp_sandbox_room_to_mark(environment)];
	environment = before_exec(environment, room);
	return after_failed_exec(QP_REAL(fexecve, QP_WRAPPED_FEXECVE)(fd, arguments, environment));
}

QP_EXPORT int execveat(int folder, const char *path, char *const arguments[],
		       char *const environment[], int flags)
{
	char *room[qp_sandbox_room_to_mark(environment)];
	environment = before_exec(environment, room);
	return after_failed_exec(QP_REAL(execveat, QP_WRAPPED_EXECVEAT)(folder, path, arguments,
									environment, flags));
}

static int exec_list(__typeof__(exec_path) *exec, const char *file, const char *first, va_list rest,
		     bool has_environment)
{
	va_list counted;
	va_copy(counted, rest);
	size_t count = 0;
	for (const char *argument = first; argument; argument = va_arg(counted, const char *))
		count++;
	va_end(counted);

	char *arguments[count + 1];
	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(rest, char *);
	return exec(file, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_environment)                                              \
	QP_EXPORT int name(const char *file, const char *first, ...)                               \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, first);                                                             \
		int result = exec_list(exec, file, first, rest, has_environment);                  \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

DEFINE_EXEC_LIST(execl, exec_path, false)
DEFINE_EXEC_LIST(execle, exec_path, true)
DEFINE_EXEC_LIST(execlp, exec_search, false)

/* A forked child is meant to end this way. Any other process that fails so has skipped its
 * clean-up. */
QP_EXPORT void _exit(int status)
{
	if (!status || qp_process_is_fork())
		qp_end_by_exit(status);
	else
		qp_end_abruptly();
	qp_counts_save();
	for (;;)
		qp_cpu_syscall(SYS_exit_group, status, 0, 0, 0, 0, 0);
}

QP_EXPORT void _Exit(int status)
{
	_exit(status);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
