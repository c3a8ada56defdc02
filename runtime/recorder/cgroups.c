#include "runtime/recorder/cgroups.h"

#include "common/duration.h"
#include "runtime/recorder/processes.h"

static bool lists_cpu(const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	return g_strv_contains((const char *const *)names, "cpu");
}

static char *read_in(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* A controller that is mounted in version 1 is missing from version 2. */
void qp_cpu_controller_init(struct qp_cpu_controller *controller)
{
	enum {
		ROOT = 3,
		FOLDER
	};
	*controller = (struct qp_cpu_controller){ 0 };
	g_autofree char *mounts = read_in("/proc/self", "mountinfo");
	g_auto(GStrv) lines = g_strsplit(mounts, "\n", -1);
	for (char **line = lines; *line && !controller->is_version_1; line++) {
		bool is_version_1 =
			strstr(*line, " - cgroup ") && lists_cpu(strrchr(*line, ' ') + 1);
		if (!is_version_1 && (controller->folder || !strstr(*line, " - cgroup2 ")))
			continue;
		g_auto(GStrv) words = g_strsplit(*line, " ", -1);
		qp_cpu_controller_deinit(controller);
		*controller =
			(struct qp_cpu_controller){ g_strcompress(words[FOLDER]),
						    g_strcompress(words[ROOT]), is_version_1 };
	}
}

void qp_cpu_controller_deinit(struct qp_cpu_controller *controller)
{
	g_free(controller->folder);
	g_free(controller->root);
}

char *qp_cgroup_of(const struct qp_cpu_controller *controller, pid_t pid)
{
	g_autofree char *text =
		controller->folder ? qp_process_file(qp_process_live_thread(pid), "cgroup") : NULL;
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
		if (g_strv_length(parts) == 3 &&
		    (controller->is_version_1 ? lists_cpu(parts[1]) : !*parts[1]))
			return g_strdup(parts[2]);
	}
	return NULL;
}

/* 0 for "max" and for -1, which both mean no limit. */
static uint64_t microseconds_in(const char *text)
{
	return text ? MAX(g_ascii_strtoll(text, NULL, 10), 0) * QP_US : 0;
}

bool qp_cgroup_read_limit(const struct qp_cpu_controller *controller, const char *cgroup,
			  struct qp_cgroup_limit *limit)
{
	if (!g_str_has_prefix(cgroup, controller->root))
		return false;
	bool is_version_1 = controller->is_version_1;
	g_autofree char *folder =
		g_build_filename(controller->folder, cgroup + strlen(controller->root), NULL);
	g_autofree char *quota = read_in(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");
	*limit = (struct qp_cgroup_limit){ .allowed_ns = microseconds_in(quota) };
	if (!limit->allowed_ns)
		return false;
	g_autofree char *period = is_version_1 ? read_in(folder, "cpu.cfs_period_us") : NULL;
	limit->period_ns = microseconds_in(is_version_1 ? period : strchr(quota, ' '));

	g_autofree char *counts = read_in(folder, "cpu.stat");
	const char *key = is_version_1 ? "\nthrottled_time " : "\nthrottled_usec ";
	const char *line = strstr(counts, key);
	if (line)
		limit->throttled_ns =
			g_ascii_strtoull(line + strlen(key), NULL, 10) * (is_version_1 ? 1 : QP_US);
	return limit->period_ns != 0;
}
