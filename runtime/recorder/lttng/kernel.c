#include "runtime/recorder/lttng/kernel.h"

#include <grp.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/kernel_events.h"
#include "common/text.h"
#include "runtime/recorder/perf/proc.h"

/* Who raises this soft interrupt tells the sender of a packet on loopback. */
#define ONLY_NET_RX "vec == 3"

static const char *const probes[] = { "sched", "statedump", "irq", "timer", "x86-irq-vectors" };

#define NAME_IN_LTTNG(identifier, in_tracefs, in_lttng) in_lttng,
static const char *const tracepoints[] = { QP_FOR_EACH_KERNEL_EVENT(NAME_IN_LTTNG) };

#define NAME(call) #call,
static const char *const system_calls[] = { QP_FOR_EACH_WAITING_SYSCALL(NAME)
						    QP_FOR_EACH_LONG_SYSCALL(NAME) };

/* What modprobe knows of this kernel's modules; empty if there are none. */
static char *installed_modules(void)
{
	struct utsname system;
	uname(&system);
	g_autofree char *path = g_strdup_printf("/lib/modules/%s/modules.dep", system.release);
	char *modules = NULL;
	return g_file_get_contents(path, &modules, NULL, NULL) ? modules : g_strdup("");
}

static bool has_modules(void)
{
	if (access("/proc/lttng", F_OK) == 0 || access("/dev/lttng", F_OK) == 0)
		return true;
	g_autofree char *modules = installed_modules();
	return strstr(modules, "/lttng-tracer.ko") != NULL;
}

bool qp_kernel_check(GError **error)
{
	if (!has_modules())
		return qp_fail(error,
			       "lttng-modules is not installed for this kernel. Install it: sudo "
			       "apt-get install lttng-modules-dkms linux-headers-$(uname -r)");
	if (qp_own_clock_offset_ns())
		return qp_fail(error,
			       "qprof runs in a time namespace, whose clock is not that of "
			       "lttng-modules. Run qprof outside it, or use --scheduler perf.");
	if (getuid() == 0)
		return true;
	const struct group *tracing = getgrnam("tracing");
	if (!tracing || !(group_member(tracing->gr_gid) || getegid() == tracing->gr_gid))
		return qp_fail(error,
			       "it needs root or the tracing group. Join the group and log in "
			       "again: sudo usermod -aG tracing $USER");
	if (access("/var/run/lttng/client-lttng-sessiond", W_OK) != 0)
		return qp_fail(error, "the tracing group needs root's session daemon. Start it: "
				      "sudo lttng-sessiond --daemonize");
	return true;
}

char *qp_kernel_probes_option(void)
{
	g_autofree char *modules = installed_modules();
	g_autoptr(GString) list = g_string_new(NULL);
	/* The daemon gives up on the kernel if a probe that it is told to load is missing. */
	for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
		g_autofree char *file = g_strdup_printf("/lttng-probe-%s.ko", probes[i]);
		if (strstr(modules, file))
			g_string_append_printf(list, "%s%s", list->len ? "," : "", probes[i]);
	}
	return list->len ? g_strconcat("--kmod-probes=", list->str, NULL) : NULL;
}

static void print_rule(const char *channel, const char *options, const char *const *names,
		       size_t count)
{
	g_autoptr(GString) command = g_string_new(NULL);
	g_string_printf(command, "lttng enable-event --kernel --channel=%s%s", channel, options);
	for (size_t i = 0, printed = 0; i < count; i++) {
		if (!names[i])
			continue;
		g_string_append_c(command, printed++ ? ',' : ' ');
		g_string_append_printf(command, strchr(names[i], '*') ? "'%s'" : "%s", names[i]);
	}
	qp_text_fold_command(stdout, command->str, qp_prose_width(stdout), 0);
}

void qp_kernel_print_commands(const char *channel)
{
	const char *unfiltered[G_N_ELEMENTS(tracepoints)];
	memcpy(unfiltered, tracepoints, sizeof(unfiltered));
	unfiltered[QP_SOFTIRQ_RAISE] = NULL;
	print_rule(channel, "", unfiltered, G_N_ELEMENTS(unfiltered));
	print_rule(channel, " --filter='" ONLY_NET_RX "'", &tracepoints[QP_SOFTIRQ_RAISE], 1);
	print_rule(channel, " --syscall", system_calls, G_N_ELEMENTS(system_calls));
}

bool qp_kernel_enable_events(struct qp_channel *channel, GError **error)
{
	/* Only the first is essential: the others depend on the kernel and its architecture. */
	if (!qp_channel_enable(channel, LTTNG_EVENT_TRACEPOINT, tracepoints[0], NULL, error))
		return false;
	for (size_t i = 1; i < G_N_ELEMENTS(tracepoints); i++)
		if (tracepoints[i])
			qp_channel_enable(channel, LTTNG_EVENT_TRACEPOINT, tracepoints[i],
					  i == QP_SOFTIRQ_RAISE ? ONLY_NET_RX : NULL, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(system_calls); i++)
		qp_channel_enable(channel, LTTNG_EVENT_SYSCALL, system_calls[i], NULL, NULL);
	return true;
}
