#include "runtime/recorder/probes/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/perf/access.h"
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
	g_autofree char *site = g_strdup_printf("-:%s/site", group);
	g_autofree char *exit = g_strdup_printf("-:%s/exit", group);
	g_strv_builder_add_many(removals, entry, site, exit, NULL);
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

static bool needs_return_probe(const struct qp_probe_site *site)
{
	return site->starts && site->starts->has_return_probe;
}

/* The file is named by a descriptor, since a command cannot hold a path with a space. */
static bool define(int control, const char *group, const struct qp_probe_site *site, guint index,
		   GError **error)
{
	uint64_t in_file = 0;
	qp_binary_file_offset(site->file->binary, site->offset, &in_file);
	g_autofree char *place =
		g_strdup_printf("/proc/self/fd/%d:0x%" PRIx64 " index=\\%u:u32 sp=$stack",
				site->file->handle, in_file, index);
	g_autoptr(GString) text = g_string_new(NULL);
	if (site->starts)
		g_string_printf(text, "p:%s/entry %s caller=" QP_RETURN_ADDRESS_ARGUMENT "\n",
				group, place);
	else
		g_string_printf(text, "p:%s/site %s\n", group, place);
	if (needs_return_probe(site))
		g_string_append_printf(text, "r:%s/exit %s\n", group, place);
	return command(control, text->str) ||
	       qp_fail(error,
		       "the kernel refuses a probe at 0x%" PRIx64 " in %s (%s); probes need Linux "
		       "5.4 or later",
		       site->offset, site->file->path, g_strerror(errno));
}

static bool load(struct qp_uprobes *uprobes, int tracefs, const char *group,
		 enum qp_uprobe_event event, GError **error)
{
	static const struct {
		const char *name, *fields[QP_TRACEPOINT_FIELDS];
	} events[] = {
		[QP_UPROBE_EXIT] = { "exit", { "index", "sp", "__probe_func" } },
		[QP_UPROBE_SITE] = { "site", { "index", "sp", "__probe_ip" } },
		[QP_UPROBE_ENTRY] = { "entry", { "index", "sp", "__probe_ip", "caller" } },
	};
	g_autofree char *name = g_strconcat(group, "/", events[event].name, NULL);
	return qp_tracepoint_load(&uprobes->events[event], tracefs, name, events[event].fields,
				  error);
}

static bool define_all(struct qp_uprobes *uprobes, int tracefs, const GPtrArray *sites,
		       GError **error)
{
	g_autofree char *prefix = g_strdup_printf("qprof_%" PRIu64 "_", qp_own_pid_namespace());
	g_autofree char *group = g_strdup_printf("%s%d_%08x", prefix, getpid(), g_random_int());

	uprobes->control = open_control(tracefs, error);
	if (uprobes->control < 0)
		return false;
	uprobes->removals = list_removals(tracefs, prefix, group);
	uprobes->lifeline = qp_release_probes_later(uprobes->control, uprobes->removals, error);
	if (uprobes->lifeline < 0)
		return false;
	bool is_used[QP_UPROBE_EVENTS] = { 0 };
	for (guint i = 0; i < sites->len; i++) {
		const struct qp_probe_site *site = sites->pdata[i];
		if (!define(uprobes->control, group, site, i, error))
			return false;
		is_used[site->starts ? QP_UPROBE_ENTRY : QP_UPROBE_SITE] = true;
		is_used[QP_UPROBE_EXIT] |= needs_return_probe(site);
	}
	for (int event = 0; event < QP_UPROBE_EVENTS; event++)
		if (is_used[event] && !load(uprobes, tracefs, group, event, error))
			return false;
	return true;
}

bool qp_uprobes_define(struct qp_uprobes *uprobes, const GPtrArray *sites, GError **error)
{
	*uprobes = (struct qp_uprobes){ .control = -1, .lifeline = -1 };
	int tracefs = qp_tracefs_open(error);
	if (tracefs < 0)
		return false;
	bool defined = define_all(uprobes, tracefs, sites, error);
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
