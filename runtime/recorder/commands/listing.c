#include "runtime/recorder/commands/listing.h"

#include <pwd.h>
#include <unistd.h>

#include "common/loops.h"
#include "common/text.h"
#include "runtime/recorder/processes.h"

#define LONGEST_LINE 240 /* where there is no terminal */

static void free_process(void *data)
{
	struct qp_listed_process *process = data;
	g_free(process->user);
	g_free(process->name);
	g_free(process->command);
	g_free(process->program);
	g_free(process);
}

static long owner_of(pid_t pid)
{
	return qp_process_status(qp_process_live_thread(pid), "Uid");
}

bool qp_listing_may_profile(pid_t pid)
{
	return geteuid() == 0 || owner_of(pid) == geteuid();
}

static char *user_of(pid_t pid)
{
	long uid = owner_of(pid);
	const struct passwd *user = getpwuid((uid_t)uid);
	return user ? g_strdup(user->pw_name) : g_strdup_printf("%ld", uid);
}

static struct qp_listed_process *describe(pid_t pid, const struct qp_proc_stat *task,
					  enum qp_hooks_state hooks)
{
	g_auto(GStrv) arguments = qp_process_arguments(pid);
	struct qp_listed_process process = {
		.pid = pid,
		.user = user_of(pid),
		.name = g_strdup(task->name),
		.command = arguments ? g_strjoinv(" ", arguments) : g_strdup(task->name),
		.program = g_path_get_basename(arguments ? arguments[0] : task->name),
		.hooks = hooks,
		.debugged = qp_process_status(qp_process_live_thread(pid), "TracerPid") > 0,
	};
	return g_memdup2(&process, sizeof(process));
}

GPtrArray *qp_listing_create(bool only_with_hooks)
{
	GPtrArray *processes = g_ptr_array_new_with_free_func(free_process);
	g_autoptr(GArray) pids = qp_list_processes();
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		struct qp_proc_stat task;
		if (pid == getpid() || !qp_proc_stat_read(pid, pid, &task) ||
		    task.is_kernel_thread || !qp_listing_may_profile(pid) ||
		    !qp_process_is_alive(pid))
			continue;
		enum qp_hooks_state hooks = qp_hooks_state_of(pid);
		if (hooks != QP_HOOKS_ABSENT || !only_with_hooks)
			g_ptr_array_add(processes, describe(pid, &task, hooks));
	}
	return processes;
}

const char *qp_listing_state_name(enum qp_hooks_state state)
{
	static const char *const names[] = {
		[QP_HOOKS_ABSENT] = "no-hooks",    [QP_HOOKS_IDLE] = "idle",
		[QP_HOOKS_TO_FILE] = "to-file",    [QP_HOOKS_PER_EVENT] = "per-event",
		[QP_HOOKS_RECORDED] = "recording", [QP_HOOKS_NO_ACCESS] = "no-access",
	};
	return names[state];
}

/* A line that is too wide loses its end, which is the command's. */
static void print_line(FILE *stream, const char *pid, const char *user, const char *state,
		       const char *command)
{
	g_autofree char *whole = g_strdup_printf("%7s  %-12s %-18s %s", pid, user, state, command);
	g_autofree char *line = qp_text_printable(g_strchomp(whole));
	unsigned width = qp_output_width(stream) ?: LONGEST_LINE;
	if (qp_text_width(line) <= width)
		fprintf(stream, "%s\n", line);
	else
		fprintf(stream, "%.*s...\n", (int)(qp_text_fitting(line, MAX(width, 4) - 3) - line),
			line);
}

void qp_listing_print(const GPtrArray *processes, FILE *stream)
{
	print_line(stream, "PID", "USER", "STATE", "COMMAND");
	QP_FOR_EACH(struct qp_listed_process, process, processes) {
		g_autofree char *pid = g_strdup_printf("%d", process->pid);
		g_autofree char *state = g_strconcat(qp_listing_state_name(process->hooks),
						     process->debugged ? ",debugged" : "", NULL);
		print_line(stream, pid, process->user, state, process->command);
	}
}
