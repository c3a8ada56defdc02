#include "runtime/recorder/probes/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/perf/proc.h"
#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/perf/release.h"

/* Never O_TRUNC, which removes everybody's probes. */
static int open_control(int tracefs, GError **error)
{
	int control = openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	if (control < 0 && errno == ENOENT)
		qp_fail(error, "this kernel has no uprobes (CONFIG_UPROBE_EVENTS); use --sample");
	else if (control < 0)
		qp_fail(error, "cannot write to uprobe_events in tracefs (%s); run as root",
			g_strerror(errno));
	return control;
}

bool qp_uprobes_check(GError **error)
{
	if (!qp_perf_is_privileged())
		return qp_fail(error,
			       "--probe needs root, or CAP_SYS_ADMIN and access to perf events; "
			       "run it with sudo, or use --sample");
	int tracefs = qp_tracefs_open(error);
	if (tracefs < 0)
		return false;
	int control = open_control(tracefs, error);
	close(tracefs);
	if (control >= 0)
		close(control);
	return control >= 0;
}

static void add_removals(GStrvBuilder *removals, const char *group)
{
	g_autofree char *entry = g_strdup_printf("-:%s/entry", group);
	g_autofree char *exit = g_strdup_printf("-:%s/exit", group);
	g_strv_builder_add_many(removals, entry, exit, NULL);
}

/* Ours, and the idle ones of any recorder that was killed together with its perf-release. */
static char **list_removals(int tracefs, const char *prefix, const char *own_group)
{
	g_autoptr(GStrvBuilder) removals = g_strv_builder_new();
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/events", tracefs);
	g_autoptr(GDir) groups = g_dir_open(path, 0, NULL);
	add_removals(removals, own_group);
	for (const char *group; groups && (group = g_dir_read_name(groups));) {
		pid_t owner = g_str_has_prefix(group, prefix)
				      ? (pid_t)g_ascii_strtoll(group + strlen(prefix), NULL, 10)
				      : 0;
		if (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH)
			add_removals(removals, group);
	}
	return g_strv_builder_end(removals);
}

static bool command(int control, const char *text)
{
	return write(control, text, strlen(text)) >= 0;
}

/* The file is named by a descriptor, since a command cannot hold a path with a space. */
static bool define(int control, const char *group, const struct qp_probe *probe, guint index,
		   GError **error)
{
	int file = open(probe->file->location, O_PATH | O_CLOEXEC);
	g_autofree char *place =
		g_strdup_printf("/proc/self/fd/%d:0x%" PRIx64 " index=\\%u:u32 sp=$stack", file,
				probe->in_file, index);
	g_autofree char *both =
		g_strdup_printf("p:%s/entry %s caller=%s\n"
				"r:%s/exit %s\n",
				group, place, QP_RETURN_ADDRESS_ARGUMENT, group, place);
	bool defined = file >= 0 && command(control, both);
	if (!defined)
		qp_fail(error,
			"the kernel refuses a probe on %s in %s (%s); probes need Linux 5.4 or "
			"later",
			probe->name, probe->file->path, g_strerror(errno));
	qp_close(&file);
	return defined;
}

static bool define_all(struct qp_uprobes *uprobes, int tracefs, const GArray *probes,
		       GError **error)
{
	static const char *const entry_fields[] = { "index", "sp", "__probe_ip", "caller", NULL };
	static const char *const exit_fields[] = { "index", "sp", "__probe_func", NULL };
	g_autofree char *prefix = g_strdup_printf("qprof_%" PRIu64 "_", qp_own_pid_namespace());
	g_autofree char *group = g_strdup_printf("%s%d_%08x", prefix, getpid(), g_random_int());
	g_autofree char *entry = g_strconcat(group, "/entry", NULL);
	g_autofree char *exit = g_strconcat(group, "/exit", NULL);

	uprobes->control = open_control(tracefs, error);
	if (uprobes->control < 0)
		return false;
	uprobes->removals = list_removals(tracefs, prefix, group);
	uprobes->lifeline = qp_release_probes_later(uprobes->control, uprobes->removals, error);
	if (uprobes->lifeline < 0)
		return false;
	for (guint i = 0; i < probes->len; i++)
		if (!define(uprobes->control, group, &g_array_index(probes, struct qp_probe, i), i,
			    error))
			return false;
	return qp_tracepoint_load(&uprobes->entry, tracefs, entry, entry_fields, error) &&
	       qp_tracepoint_load(&uprobes->exit, tracefs, exit, exit_fields, error);
}

bool qp_uprobes_define(struct qp_uprobes *uprobes, const GArray *probes, GError **error)
{
	*uprobes = (struct qp_uprobes){ .control = -1, .lifeline = -1 };
	int tracefs = qp_tracefs_open(error);
	if (tracefs < 0)
		return false;
	bool defined = define_all(uprobes, tracefs, probes, error);
	close(tracefs);
	return defined;
}

void qp_uprobes_remove(struct qp_uprobes *uprobes)
{
	for (char **removal = uprobes->removals; removal && *removal; removal++)
		command(uprobes->control, *removal);
	if (uprobes->lifeline >= 0) {
		command(uprobes->lifeline, "done");
		close(uprobes->lifeline);
	}
	qp_close(&uprobes->control);
	g_strfreev(uprobes->removals);
}
