#include "runtime/recorder/process_set.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/containers.h"
#include "runtime/recorder/processes.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

bool qp_pids_hold(const GArray *pids, pid_t pid)
{
	QP_FOR_EACH_VALUE(const pid_t, held, pids)
		if (*held == pid)
			return true;
	return false;
}

static void add_once(GArray *pids, pid_t pid)
{
	if (pid > 0 && pid != getpid() && !qp_pids_hold(pids, pid) && qp_process_is_alive(pid) &&
	    !qp_process_descends_from_us(pid))
		g_array_append_val(pids, pid);
}

GArray *qp_list_live_children(const GArray *parents)
{
	GArray *found = g_array_copy((GArray *)parents);
	QP_FOR_EACH_VALUE(const pid_t, parent, parents) {
		g_autoptr(GArray) children = qp_list_children(*parent);
		QP_FOR_EACH_VALUE(const pid_t, child, children)
			add_once(found, *child);
	}
	return g_array_remove_range(found, 0, parents->len);
}

static GArray *list_descendants(const GArray *ancestors)
{
	g_autoptr(GArray) all = qp_list_processes();
	g_autofree pid_t *parents = g_new(pid_t, all->len);
	for (guint i = 0; i < all->len; i++)
		parents[i] = (pid_t)qp_process_status(g_array_index(all, pid_t, i), "PPid");
	GArray *found = g_array_copy((GArray *)ancestors);
	for (guint next = 0; next < found->len; next++)
		for (guint i = 0; i < all->len; i++)
			if (parents[i] == g_array_index(found, pid_t, next))
				add_once(found, g_array_index(all, pid_t, i));
	return g_array_remove_range(found, 0, ancestors->len);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the cgroups, since links are not followed
static bool add_cgroup(GArray *pids, const char *folder)
{
	g_autofree char *list = g_build_filename(folder, "cgroup.procs", NULL);
	g_autofree char *text = NULL;
	if (!g_file_get_contents(list, &text, NULL, NULL))
		return false;
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++)
		add_once(pids, (pid_t)strtol(*line, NULL, 10));
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *below = g_build_filename(folder, name, NULL);
		if (!g_file_test(below, G_FILE_TEST_IS_SYMLINK))
			add_cgroup(pids, below);
	}
	return true;
}

GArray *qp_list_cgroup(const char *path, GError **error)
{
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
	g_autofree char *below_root = g_build_filename(CGROUP_ROOT, path, NULL);
	if (add_cgroup(pids, below_root) || add_cgroup(pids, path))
		return g_steal_pointer(&pids);
	qp_fail(error,
		"'%s' is no cgroup that you may read. Give its folder, or its path "
		"below " CGROUP_ROOT " as /proc/PID/cgroup shows it.",
		path);
	return NULL;
}

GArray *qp_process_set_list(const struct qp_options *options, const GArray *named)
{
	GArray *pids = g_array_copy((GArray *)named);
	g_autoptr(GArray) others = options->cgroup     ? qp_list_cgroup(options->cgroup, NULL)
				   : options->children ? list_descendants(named)
						       : NULL;
	for (guint i = 0; others && i < others->len; i++)
		add_once(pids, g_array_index(others, pid_t, i));
	return pids;
}
