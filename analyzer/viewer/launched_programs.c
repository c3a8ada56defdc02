#include "analyzer/viewer/launched_programs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analyzer/output/json.h"
#include "common/containers.h"

struct program {
	int pid;
	int pidfd; /* an id may pass to another process, and this does not */
	char *subject;
};

struct qp_launched_programs {
	GArray *list;
};

static void clear_program(gpointer data)
{
	struct program *program = data;
	close(program->pidfd);
	g_free(program->subject);
}

struct qp_launched_programs *qp_launched_programs_create(void)
{
	struct qp_launched_programs *programs = g_new(struct qp_launched_programs, 1);
	programs->list = g_array_new(FALSE, FALSE, sizeof(struct program));
	g_array_set_clear_func(programs->list, clear_program);
	return programs;
}

void qp_launched_programs_destroy(struct qp_launched_programs *programs)
{
	g_array_unref(programs->list);
	g_free(programs);
}

void qp_launched_programs_add(struct qp_launched_programs *programs, int pid, const char *subject)
{
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (pidfd >= 0)
		g_array_append_vals(programs->list,
				    &(struct program){ pid, pidfd, g_strdup(subject) }, 1);
}

/* Those that have ended go too. */
void qp_launched_programs_forget(struct qp_launched_programs *programs, int pid)
{
	for (guint i = programs->list->len; i--;) {
		const struct program *program = &g_array_index(programs->list, struct program, i);
		if (program->pid == pid ||
		    poll(&(struct pollfd){ program->pidfd, POLLIN, 0 }, 1, 0) > 0)
			g_array_remove_index(programs->list, i);
	}
}

json_t *qp_launched_programs_json(struct qp_launched_programs *programs, int except_pid)
{
	qp_launched_programs_forget(programs, 0);
	json_t *list = json_array();
	QP_FOR_EACH_VALUE(const struct program, program, programs->list)
		if (program->pid != except_pid)
			json_array_append_new(list,
					      json_pack("{si so}", "pid", program->pid, "subject",
							qp_json_text(program->subject)));
	return list;
}

static bool send_signal(const struct program *program, int number)
{
	return syscall(SYS_pidfd_send_signal, program->pidfd, number, NULL, 0) == 0;
}

bool qp_launched_programs_kill(struct qp_launched_programs *programs, int pid, GError **error)
{
	qp_launched_programs_forget(programs, 0);
	QP_FOR_EACH_VALUE(const struct program, program, programs->list)
		if (program->pid == pid)
			return send_signal(program, SIGKILL) ||
			       qp_fail(error, "cannot kill process %d: %s", pid, g_strerror(errno));
	return qp_fail(error, "no program that was launched here runs as that process");
}

void qp_launched_programs_signal(struct qp_launched_programs *programs, int except_pid, int number)
{
	QP_FOR_EACH_VALUE(const struct program, program, programs->list)
		if (program->pid != except_pid)
			send_signal(program, number);
}
