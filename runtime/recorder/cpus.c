#include "runtime/recorder/cpus.h"

#include <sched.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#define CPU_FOLDER "/sys/devices/system/cpu/"
#define MAX_CPUS 8192

/* Larger than cpu_set_t, which the kernel refuses on a machine with over 1,024 CPUs. */
struct cpu_set {
	cpu_set_t parts[MAX_CPUS / CPU_SETSIZE];
};

static bool holds(const struct cpu_set *set, int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(*set), set->parts);
}

static char *read_text(const char *path)
{
	char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* Adds a list such as "0-3,8". Returns false if the file names no CPU. */
static bool add_listed(struct cpu_set *set, const char *path)
{
	g_autofree char *text = read_text(path);
	for (char *at = text; g_ascii_isdigit(*at); at += *at == ',') {
		uint64_t first = g_ascii_strtoull(at, &at, 10);
		uint64_t last = *at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first;
		for (uint64_t cpu = first; cpu <= MIN(last, MAX_CPUS - 1); cpu++)
			CPU_SET_S(cpu, sizeof(*set), set->parts);
	}
	return g_ascii_isdigit(*text);
}

static struct cpu_set own_affinity(void)
{
	struct cpu_set set = { 0 };
	sched_getaffinity(0, sizeof(set), set.parts);
	return set;
}

static struct cpu_set isolated_cpus(void)
{
	struct cpu_set set = { 0 };
	add_listed(&set, CPU_FOLDER "isolated");
	add_listed(&set, CPU_FOLDER "nohz_full");
	return set;
}

GArray *qp_cpus_online(void)
{
	/* A container may be shown a made-up list, but the CPUs that it may run on are real. */
	struct cpu_set set = own_affinity();
	bool is_listed = add_listed(&set, CPU_FOLDER "online");
	GArray *online = g_array_new(false, true, sizeof(bool));
	g_array_set_size(online, MIN(get_nprocs_conf(), MAX_CPUS));
	for (guint cpu = 0; cpu < online->len; cpu++)
		g_array_index(online, bool, cpu) = !is_listed || holds(&set, (int)cpu);
	return online;
}

bool qp_cpu_is_present(int cpu)
{
	struct cpu_set present = { 0 };
	return !add_listed(&present, CPU_FOLDER "present") || holds(&present, cpu);
}

/* The kernel makes this folder anew each time. Asking perf would interrupt the CPU. */
uint64_t qp_cpu_generation(int cpu)
{
	g_autofree char *path = g_strdup_printf(CPU_FOLDER "cpu%d/topology", cpu);
	struct stat status;
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* The list changes first. The count of device events also tells of a CPU that went and came. */
char *qp_cpus_change_mark(void)
{
	g_autofree char *online = read_text(CPU_FOLDER "online");
	g_autofree char *device_events = read_text("/sys/kernel/uevent_seqnum");
	return g_strconcat(online, device_events, NULL);
}

bool qp_cpu_is_isolated(int cpu)
{
	struct cpu_set isolated = isolated_cpus();
	return holds(&isolated, cpu);
}

void qp_cpus_avoid_isolated(void)
{
	struct cpu_set allowed = own_affinity(), isolated = isolated_cpus();
	if (!CPU_COUNT_S(sizeof(isolated), isolated.parts))
		return;
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (holds(&isolated, cpu))
			CPU_CLR_S(cpu, sizeof(allowed), allowed.parts);
	sched_setaffinity(0, sizeof(allowed), allowed.parts); /* an empty set is refused */
}

static void *visit_cpus(void *unused)
{
	struct cpu_set isolated = isolated_cpus();
	for (int cpu = 0, count = MIN(get_nprocs_conf(), MAX_CPUS); cpu < count; cpu++) {
		struct cpu_set one = { 0 };
		CPU_SET_S(cpu, sizeof(one), one.parts);
		if (!holds(&isolated, cpu))
			sched_setaffinity(0, sizeof(one), one.parts);
	}
	return unused;
}

/* The visits have a thread of their own, since a real-time task may keep it waiting. */
void qp_cpus_reveal_running_threads(void)
{
	GThread *thread = g_thread_try_new("qprof-visit", visit_cpus, NULL, NULL);
	if (thread)
		g_thread_unref(thread);
}
