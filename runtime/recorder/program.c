#include "runtime/recorder/program.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/fork.h"
#include "runtime/recorder/signals.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define SIGNAL_STATUS_BASE 128

static char *in_folder(const char *folder, const char *path)
{
	return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

static bool is_runnable(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0;
}

static char *search(const char *name, char **environment, const char *folder, GError **error)
{
	const char *list = g_environ_getenv(environment, "PATH");
	g_auto(GStrv) places = g_strsplit(list ? list : DEFAULT_PATH, ":", -1);
	for (char **place = places; *place; place++) {
		g_autofree char *absolute = in_folder(folder, *place);
		g_autofree char *path = g_build_filename(absolute, name, NULL);
		if (is_runnable(path))
			return g_steal_pointer(&path);
	}
	g_autofree char *here = in_folder(folder, name);
	if (is_runnable(here))
		qp_fail(error, "the program '%s' was not found in PATH. Write it as ./%s", name,
			name);
	else
		qp_fail(error,
			"the program '%s' was not found in PATH. Check the name, or give its path.",
			name);
	return NULL;
}

char *qp_program_find(const char *name, char **environment, const char *cwd, GError **error)
{
	if (cwd && (!g_file_test(cwd, G_FILE_TEST_IS_DIR) || access(cwd, X_OK) != 0)) {
		qp_fail(error, "'%s' is not a folder that you may enter. Correct --cwd.", cwd);
		return NULL;
	}
	g_autofree char *current = g_get_current_dir();
	g_autofree char *folder = in_folder(current, cwd ? cwd : "");
	if (!strchr(name, '/'))
		return search(name, environment, folder, error);

	g_autofree char *path = in_folder(folder, name);
	if (is_runnable(path))
		return g_steal_pointer(&path);
	if (access(path, F_OK) != 0)
		qp_fail(error, "cannot run '%s': %s. Check the path, or build it first.", name,
			g_strerror(errno));
	else if (g_file_test(path, G_FILE_TEST_IS_DIR))
		qp_fail(error, "cannot run '%s': it is a folder. Name the program in it.", name);
	else
		qp_fail(error, "cannot run '%s': it is not executable. Try: chmod +x %s", name,
			name);
	return NULL;
}

static G_GNUC_NORETURN void become_program(const struct qp_program *program, char **environment,
					   int gate)
{
	char go;
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(QP_ERROR_FAILED);
	if (program->without_input)
		qp_silence(STDIN_FILENO);
	if (program->output_to_errors)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	qp_signals_restore();
	/* By the path as written: a script sees it as $0. */
	const char *file =
		strchr(program->arguments[0], '/') ? program->arguments[0] : program->path;
	if (!program->cwd || chdir(program->cwd) == 0)
		execvpe(file, program->arguments, environment);
	int cause = errno;
	send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(QP_ERROR_FAILED);
}

bool qp_program_fork(struct qp_program *program, char **environment, GError **error)
{
	pid_t pid = qp_fork_with_socket(SOCK_STREAM, &program->gate, error);
	if (pid == 0)
		become_program(program, environment, program->gate);
	program->pid = MAX(pid, 0);
	return pid > 0;
}

bool qp_program_release(struct qp_program *program, GError **error)
{
	int cause = 0;
	send(program->gate, "g", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(program->gate, &cause, sizeof(cause))) <= 0) {
		qp_close(&program->gate);
		return true;
	}
	return qp_fail(error, "cannot run '%s': %s.%s", program->arguments[0], g_strerror(cause),
		       cause == ENOENT ? " Its interpreter is missing: check its #! line, or the "
					 "system that it was built for."
				       : "");
}

void qp_program_clear(struct qp_program *program)
{
	if (program->pid && program->gate >= 0) {
		kill(program->pid, SIGKILL);
		waitpid(program->pid, NULL, 0);
		qp_close(&program->gate);
	}
	g_clear_pointer(&program->path, g_free);
}

int qp_shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? SIGNAL_STATUS_BASE + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}
