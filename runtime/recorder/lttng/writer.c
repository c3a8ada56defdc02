#include "runtime/recorder/lttng/writer.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/files.h"
#include "common/paths.h"
#include "runtime/quick_daemon/one_buffer.h"
#include "runtime/recorder/clock.h"
#include "tracepoints/functions/provider.h"

#define EXPORTED __attribute__((visibility("default")))
#define TRACER_RETRY_MS 100
/* Waits of a millisecond that one drain may spend, at first and once the consumer has stalled. */
#define PATIENCE 3000
#define SHORT_PATIENCE 200

/* The first two change only between drains. Each thread that writes counts its own waits. */
static unsigned patience = PATIENCE, drain_number;
static _Atomic bool has_stalled;

static const char *only_home; /* of the daemon with one buffer, if we have such a one */

static void wait_for_room(void)
{
	static _Thread_local unsigned waits, counted_drain;
	if (counted_drain != drain_number)
		waits = 0;
	counted_drain = drain_number;
	if (waits < patience) {
		waits++;
		qp_sleep_ns(QP_MS);
	}
	if (waits >= patience)
		has_stalled = true;
}

/*
 * A tracepoint that finds the buffer full sleeps in poll(NULL, 0, 100), and nothing wakes it
 * early. The program's rings would overflow meanwhile, so this poll() takes libc's place.
 */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	if (count == 0 && timeout_ms == TRACER_RETRY_MS) {
		wait_for_room();
		return 0;
	}
	struct timespec timeout = qp_timespec((uint64_t)timeout_ms * QP_MS);
	return ppoll(fds, count, timeout_ms < 0 ? NULL : &timeout, NULL);
}

bool qp_writer_was_stalled(void)
{
	bool stalled = has_stalled;
	patience = stalled ? SHORT_PATIENCE : PATIENCE;
	has_stalled = false;
	drain_number++;
	return stalled;
}

/*
 * The tracer leaves pages in /dev/shm, on which it waits for daemons yet to come. Ours is there
 * already and we want no other, so it gets pages that nobody else can see.
 */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int shm_open(const char *name, int flags, mode_t mode)
{
	if (!strstr(name, "lttng-ust-wait-")) {
		int (*next)(const char *, int, mode_t) = dlsym(RTLD_NEXT, "shm_open");
		return next(name, flags, mode);
	}
	int fd = memfd_create("lttng-ust-wait", MFD_CLOEXEC);
	if (fd >= 0 && ftruncate(fd, sysconf(_SC_PAGESIZE)) != 0)
		qp_close(&fd);
	return fd;
}

/*
 * The tracer also registers with root's daemon, if one runs. That one knows the true number of
 * CPUs, and what it sends would make a tracer abort that was shown only one.
 */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	const struct sockaddr_un *local = address.__sockaddr_un__;
	if (only_home && local->sun_family == AF_UNIX &&
	    strstr(local->sun_path, "/lttng-ust-sock-") &&
	    !g_str_has_prefix(local->sun_path, only_home)) {
		errno = ENOENT;
		return -1;
	}
	return (int)syscall(SYS_connect, fd, local, size);
}

/* One stream for all our threads: a snapshot of several would have holes in time. */
static int first_cpu(void)
{
	return 0;
}

static void *load(const char *name, GError **error)
{
	g_autofree char *path = qp_path_in_lib(name);
	void *module = dlopen(path, RTLD_NOW);
	if (!module)
		qp_fail(error, "%s. Install qprof and liblttng-ust again.", dlerror());
	return module;
}

bool qp_writer_load(const char *lttng_home, bool has_one_buffer, GError **error)
{
	if (has_one_buffer) {
		g_setenv(QP_ONE_BUFFER_VARIABLE, "1", true);
		only_home = g_intern_string(lttng_home);
	}
	g_setenv("LTTNG_HOME", lttng_home, true);
	g_setenv("LTTNG_UST_ALLOW_BLOCKING", "1", true);
	g_setenv("LTTNG_UST_REGISTER_TIMEOUT", "60000", true);
	g_setenv("LTTNG_UST_WITHOUT_BADDR_STATEDUMP", "1", true);
	void *module = load("qprof/qprof-recorder-tracepoints.so", error);
	if (!module)
		return false;
	int (*override)(int (*)(void)) = dlsym(module, "lttng_ust_getcpu_override");
	if (override)
		override(first_cpu);
	return true;
}

bool qp_writer_declare_function_events(GError **error)
{
	return load(QP_PROVIDER_FILE, error) != NULL;
}
