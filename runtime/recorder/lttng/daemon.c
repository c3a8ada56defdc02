#include "runtime/recorder/lttng/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <lttng/lttng.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "common/files.h"
#include "common/paths.h"
#include "runtime/quick_daemon/one_buffer.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/lttng/kernel.h"
#include "runtime/recorder/lttng/lists.h"
#include "runtime/recorder/lttng/shared_daemon.h"

#define ROOT_RUN_FOLDER "/var/run/lttng"
/* A socket's path has 108 bytes, and the daemon's own part of it takes up to 45. */
#define MAX_SCRATCH_PARENT 48
/* With more, a running daemon's buffers, one for each, cost too much or reach back too little. */
#define MAX_CPUS_TO_JOIN 8
#define START_LIMIT_NS (120 * QP_SECOND)

char *qp_daemon_find_program(GError **error)
{
	char *path = g_find_program_in_path("lttng-sessiond");
	if (!path)
		path = g_find_program_in_path("/usr/bin/lttng-sessiond");
	if (!path)
		qp_fail(error, "lttng-sessiond was not found. Install it: "
			       "sudo apt-get install lttng-tools");
	return path;
}

static bool make_scratch(struct qp_daemon *daemon, GError **error)
{
	const char *parents[] = { g_get_tmp_dir(), "/tmp", "/var/tmp", "/dev/shm" };
	for (size_t i = 0; i < G_N_ELEMENTS(parents); i++) {
		if (strlen(parents[i]) > MAX_SCRATCH_PARENT || !g_path_is_absolute(parents[i]))
			continue;
		g_autofree char *path = g_build_filename(parents[i], "qprof-XXXXXX", NULL);
		/* Passable, for a program that drops its privileges and then forks. */
		if (g_mkdtemp_full(path, 0711)) {
			daemon->scratch = g_steal_pointer(&path);
			return true;
		}
	}
	return qp_fail(error, "cannot make a temporary folder: %s. Set TMPDIR to a writable one.",
		       g_strerror(errno));
}

static bool make_root_run_folder(void)
{
	if (mkdir(ROOT_RUN_FOLDER, 0755) == 0 || errno == EEXIST)
		return true;
	return mount("tmpfs", "/var/run", "tmpfs", 0, NULL) == 0 &&
	       mkdir(ROOT_RUN_FOLDER, 0755) == 0;
}

/* Root's daemon ignores LTTNG_HOME, so the folder that it insists on is made to lead there. */
static bool isolate_root(const struct qp_daemon *daemon, const struct qp_lttng_plan *plan)
{
	g_autofree char *sockets = g_build_filename(daemon->scratch, ".lttng", NULL);
	if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0 ||
	    mkdir(sockets, 0755) != 0 || !make_root_run_folder() ||
	    mount(sockets, ROOT_RUN_FOLDER, NULL, MS_BIND, NULL) != 0)
		return false;
	/* Else the daemon would wake every traced program on the machine, to no purpose. */
	if (!g_str_has_prefix(plan->folder ? plan->folder : "", "/dev/shm") &&
	    !g_str_has_prefix(daemon->scratch, "/dev/shm"))
		mount("tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, NULL);
	return true;
}

static bool isolate(const struct qp_daemon *daemon, const struct qp_lttng_plan *plan)
{
	if (qp_plan_needs_usual_daemon(plan) && qp_shared_daemon_is_possible())
		return false;
	if (getuid() == 0)
		return isolate_root(daemon, plan);
	return g_setenv("LTTNG_HOME", daemon->scratch, true);
}

static void prepare_child(void *data)
{
	const struct qp_daemon *daemon = data;
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setpgid(0, 0);
	if (daemon->is_private)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* LD_PRELOAD cannot spell every path, so it gets a link. Without one the daemon is as it comes. */
static char *link_preload(const struct qp_daemon *daemon)
{
	g_autofree char *library = qp_path_in_lib("qprof/quick-daemon.so");
	g_autofree char *link = g_build_filename(daemon->scratch, "quick-daemon.so", NULL);
	bool is_usable =
		!strpbrk(link, " :") && access(library, R_OK) == 0 && symlink(library, link) == 0;
	return is_usable ? g_steal_pointer(&link) : NULL;
}

/* A daemon in the usual place can come to serve others, and outlive us, so it stays as it is. */
static GStrv daemon_environment(struct qp_daemon *daemon, const struct qp_lttng_plan *plan)
{
	g_autofree char *preload = daemon->is_private ? link_preload(daemon) : NULL;
	if (!preload)
		return g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
	GStrv environment = g_environ_setenv(g_get_environ(), "LD_PRELOAD", preload, true);
	daemon->has_one_buffer = !qp_plan_takes_program_events(plan);
	return daemon->has_one_buffer
		       ? g_environ_setenv(environment, QP_ONE_BUFFER_VARIABLE, "1", true)
		       : environment;
}

/* The daemon's helpers close every possible descriptor, one by one, as they start. */
static void limit_descriptors(void)
{
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_max = MIN(limit.rlim_max, 512 + 32 * (rlim_t)get_nprocs_conf());
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static GStrv command_line(const struct qp_daemon *daemon, const struct qp_lttng_plan *plan,
			  const char *program)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	/* The folder holds no session file: the user's saved sessions are not ours to start. */
	g_strv_builder_add_many(words, program, "--sig-parent", "--load", daemon->scratch, NULL);
	if (daemon->is_private) {
		/* Not for the tracing group, which in a user namespace may have no id. */
		g_strv_builder_add(words, "--group=root");
		g_autofree char *probes = plan->kernel ? qp_kernel_probes_option() : NULL;
		if (probes || !plan->kernel)
			g_strv_builder_add(words, probes ? probes : "--no-kernel");
	}
	return g_strv_builder_end(words);
}

/* The session owner has every signal blocked. */
static bool wait_until_ready(pid_t child)
{
	sigset_t awaited;
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGUSR1);
	sigaddset(&awaited, SIGCHLD);
	struct timespec limit = qp_timespec(START_LIMIT_NS);
	for (int number; (number = sigtimedwait(&awaited, NULL, &limit)) > 0 || errno == EINTR;) {
		if (number == SIGUSR1)
			return true;
		if (waitpid(child, NULL, WNOHANG) == child)
			break;
	}
	return false;
}

static bool start(struct qp_daemon *daemon, const struct qp_lttng_plan *plan, GError **error)
{
	g_autofree char *program = qp_daemon_find_program(error);
	if (!program)
		return false;
	g_auto(GStrv) words = command_line(daemon, plan, program);
	g_auto(GStrv) environment = daemon_environment(daemon, plan);
	if (daemon->is_private && !plan->per_event && !plan->events)
		limit_descriptors();
	g_autofree char *log_path = g_build_filename(daemon->scratch, "log", NULL);
	int log = open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	bool spawned =
		g_spawn_async_with_fds("/", words, environment, G_SPAWN_DO_NOT_REAP_CHILD,
				       prepare_child, daemon, &daemon->child, -1, log, log, error);
	qp_close(&log);
	if (!spawned || wait_until_ready(daemon->child))
		return spawned;

	g_autofree char *said = NULL;
	g_file_get_contents(log_path, &said, NULL, NULL);
	return qp_fail(error, "lttng-sessiond did not start. Run it by hand to see why.\n%s",
		       said ? g_strstrip(said) : "");
}

/* The protocol changes with each release of LTTng, and has no version to ask for. */
static bool check_understood(GError **error)
{
	struct lttng_session *sessions = NULL;
	int count = lttng_list_sessions(&sessions);
	qp_lttng_list_free(sessions, count);
	if (count == -LTTNG_ERR_EPERM)
		return qp_fail(error,
			       "root's LTTng session daemon refuses this user. Join its group "
			       "and log in again: sudo usermod -aG tracing $USER");
	return count >= 0 ||
	       qp_fail(error,
		       "the LTTng session daemon does not understand this machine's liblttng-ctl "
		       "(%s): it is likely of another version. Stop lttng-sessiond, or restart it "
		       "from the installed lttng-tools.",
		       lttng_strerror(count));
}

/* Moves out of a running daemon's sight where that pays. liblttng-ctl shows root's to its group. */
static bool leave_running_daemon(const struct qp_daemon *daemon, const struct qp_lttng_plan *plan)
{
	/* No filter can tell the tracepoints of a program's descendants from those of others. */
	bool pays = plan->events ? !qp_plan_needs_usual_daemon(plan)
				 : get_nprocs_conf() > MAX_CPUS_TO_JOIN &&
					   !qp_plan_takes_program_events(plan);
	return pays && !plan->borrowed && isolate(daemon, plan) &&
	       lttng_session_daemon_alive() != 1;
}

bool qp_daemon_open(struct qp_daemon *daemon, const struct qp_lttng_plan *plan, GError **error)
{
	*daemon = (struct qp_daemon){ .lock = qp_shared_daemon_lock() };
	if (!make_scratch(daemon, error))
		return false;
	bool is_running = lttng_session_daemon_alive() == 1;
	if (is_running && !leave_running_daemon(daemon, plan))
		return check_understood(error);
	if (plan->borrowed)
		return qp_fail(error,
			       "there is no LTTng session '%s': no session daemon is running. "
			       "Create it first: lttng create %s",
			       plan->session, plan->session);

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	daemon->is_private = is_running || isolate(daemon, plan);
	if (daemon->is_private)
		qp_close(&daemon->lock);
	if (!start(daemon, plan, error))
		return false;
	if (!daemon->is_private)
		qp_shared_daemon_mark(daemon->child);
	return check_understood(error);
}

void qp_daemon_unlock(struct qp_daemon *daemon)
{
	qp_close(&daemon->lock);
}

const char *qp_daemon_home(const struct qp_daemon *daemon)
{
	return daemon->is_private ? daemon->scratch : qp_shared_daemon_home();
}

/* The trace is complete by now, and an orderly exit would add half a second. */
static void kill_with_helpers(pid_t group)
{
	kill(-group, SIGKILL);
	while (waitpid(-group, NULL, 0) > 0 || errno == EINTR)
		;
}

void qp_daemon_close(struct qp_daemon *daemon)
{
	qp_close(&daemon->lock);
	if (!daemon->is_private)
		qp_shared_daemon_leave();
	else if (daemon->child)
		kill_with_helpers(daemon->child);
	if (daemon->scratch)
		qp_remove_tree(daemon->scratch);
	g_free(daemon->scratch);
}
