#include "runtime/hooks/process/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/process/file.h"
#include "runtime/hooks/process/pause.h"
#include "runtime/hooks/process/shared.h"
#include "runtime/hooks/thread/thread.h"

struct qp_process qp_process;
_Alignas(QP_MAX_PAGE_SIZE) union qp_gate_page qp_gate_page;

static enum qp_route own_route;
static bool is_starting, has_started, libc_is_ready, paused_at_fork;
static int exit_status;
static char provider_path[PATH_MAX];
static const struct qp_provider *provider;
static struct qp_clock chosen_clock;

/* Now, while a relative path still means what it meant to the loader. */
static void locate_provider(void)
{
	Dl_info self;
	if (!dladdr(&qp_process, &self) || !realpath(self.dli_fname, provider_path))
		return;
	char *name = strrchr(provider_path, '/') + 1;
	if (name + sizeof(QP_PROVIDER_FILE) <= provider_path + sizeof(provider_path))
		memcpy(name, QP_PROVIDER_FILE, sizeof(QP_PROVIDER_FILE));
}

static void load_provider(void)
{
	void *library = dlopen(provider_path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	provider = library ? dlsym(library, QP_PROVIDER_SYMBOL) : NULL;
	if (!provider)
		QP_SAY("cannot emit LTTng events, so the program runs unprofiled; install "
		       "LTTng-UST and all of qprof's lib folder: ",
		       dlerror());
}

const struct qp_provider *qp_process_provider(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_provider);
	return provider;
}

static void choose_clock(void)
{
	chosen_clock = qp_clock_choose(qp_process.environment.method);
}

const struct qp_clock *qp_process_clock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, choose_clock);
	return &chosen_clock;
}

void qp_process_announce(void)
{
	if (qp_process_is_active())
		qp_control_announce(qp_process.control);
}

void qp_process_set_state(enum qp_process_state state)
{
	/* The child of a vfork() shares this memory, and must not speak for its parent. */
	if (!qp_gate_page.gate || getpid() != qp_process.origin.pid)
		return;
	struct qp_process_block *blocks[] = { &qp_process.control->process, qp_file_process() };
	for (size_t i = 0; i < 2 && blocks[i]; i++) {
		blocks[i]->time_ns = qp_time_ns(CLOCK_MONOTONIC);
		blocks[i]->status = exit_status;
		QP_STORE(blocks[i]->state, state);
	}
}

void qp_process_count_loss(enum qp_route route, uint64_t events)
{
	if (route == QP_ROUTE_FILE)
		qp_file_count_loss(events);
	else
		QP_ADD(qp_process.control->process.lost_events, events);
}

void qp_process_keep_from_children(void *memory, size_t size)
{
	madvise(memory, size, MADV_DONTDUMP);
	if (qp_process.forks_forget)
		madvise(memory, size, MADV_DONTFORK);
}

static void copy_settings(struct qp_settings *to, const struct qp_settings *from)
{
	memcpy(to, from, offsetof(struct qp_settings, include));
	/* Only the pages that hold text are touched. */
	memcpy(to->include, from->include, strnlen(from->include, QP_PATTERNS_SIZE - 1));
	memcpy(to->exclude, from->exclude, strnlen(from->exclude, QP_PATTERNS_SIZE - 1));
	memcpy(to->slower_than, from->slower_than,
	       strnlen(from->slower_than, QP_PATTERNS_SIZE - 1));
}

/* What a new process takes over, from the environment or from the process that forked it. */
static struct inheritance {
	bool paused, has_calls;
	uint32_t session_count;
	struct qp_invitation invitation;
	struct qp_settings settings;
} inheritance;

static void begin_life(void)
{
	struct stat pid_ns = { 0 };
	stat("/proc/self/ns/pid", &pid_ns);
	qp_process.origin = (struct qp_origin){ getpid(), .pid_ns = (uint32_t)pid_ns.st_ino };

	struct qp_control *control = qp_process.control = qp_shared_create();
	control->process.pid = qp_process.origin.pid;
	control->process.pid_ns = qp_process.origin.pid_ns;
	control->own_route = own_route;
	control->paused = inheritance.paused;
	control->has_calls = inheritance.has_calls;
	control->session_count = inheritance.session_count;
	control->version = QP_ARENA_VERSION;
	if (inheritance.invitation.socket) {
		control->invitation = inheritance.invitation;
		copy_settings(&control->settings, &inheritance.settings);
		control->heartbeat_ns = qp_time_ns(CLOCK_MONOTONIC);
		control->session = ++control->session_count;
	}
	QP_STORE(control->magic, QP_ARENA_MAGIC);
	if (control->session && !qp_shared_join(&inheritance.invitation))
		control->session = 0;
	if (control->session || own_route != QP_ROUTE_NONE)
		qp_control_announce(control);
	QP_STORE(qp_gate_page.gate, &control->gate);
}

/* The child can still read its parent's control block, which is never kept from it. */
static void begin_life_after_fork(void)
{
	const struct qp_control *parents = qp_process.control;
	inheritance = (struct inheritance){ paused_at_fork, parents->has_calls,
					    .session_count = parents->session_count };
	if (QP_LOAD(parents->session)) {
		inheritance.invitation = parents->invitation;
		copy_settings(&inheritance.settings, &parents->settings);
	}
	qp_thread_forget_parent();
	qp_file_forget_parent();
	int parents_fd = qp_shared_forget_parent();
	begin_life();
	qp_close(parents_fd);
}

/* By the time that the child looks, its parent may have called qprof_stop(). */
static void before_fork(void)
{
	paused_at_fork = qp_gate_page.gate && QP_LOAD(qp_process.control->paused);
}

static void after_fork_in_child(void)
{
	is_starting = false;
	if (getpid() != qp_process.origin.pid)
		qp_gate_page.gate = NULL;
	qp_process_start();
}

static void begin_first_life(void)
{
	struct qp_environment *environment = &qp_process.environment;
	qp_environment_read(environment);
	qp_threads_init();
	qp_process.forks_forget =
		madvise(&qp_gate_page, sizeof(qp_gate_page), MADV_WIPEONFORK) == 0;
	pthread_atfork(before_fork, NULL, after_fork_in_child);
	qp_pause_handle_signal(environment->stop_signal);
	qp_pause_handle_signal(environment->continue_signal);

	if (environment->kernel_trace || environment->recording_flags & QP_RECORDING_PER_EVENT)
		locate_provider();
	if (environment->file && qp_file_open(environment->file))
		own_route = QP_ROUTE_FILE;
	else if (environment->kernel_trace && qp_process_provider())
		own_route = QP_ROUTE_EVENTS;

	qp_process.is_paused = environment->start_paused;
	inheritance.paused =
		qp_process.is_paused || environment->recording_flags & QP_RECORDING_SUSPENDED;
	inheritance.invitation = environment->invitation;
	copy_settings(&inheritance.settings, &environment->settings);
	inheritance.settings.flags = environment->recording_flags;
	begin_life();
}

/* A setuid program must not act on its caller's variables, nor be attached to by its caller. */
static void stay_idle(void)
{
	static struct qp_control unshared;
	static const uint32_t closed_gate;
	qp_process.control = &unshared;
	QP_STORE(qp_gate_page.gate, &closed_gate);
}

bool qp_process_start(void)
{
	/* An instrumented function can run before this library's constructor, and before libc's. */
	if ((!libc_is_ready && !environ) || !QP_SWAP_IF(is_starting, false, true))
		return false;
	int saved_errno = errno;
	if (!qp_gate_page.gate) {
		uint64_t mask = qp_signals_block();
		if (getauxval(AT_SECURE))
			stay_idle();
		else if (has_started)
			begin_life_after_fork();
		else
			begin_first_life();
		has_started = true;
		qp_signals_restore(mask);
	}
	QP_STORE(is_starting, false);
	errno = saved_errno;
	return true;
}

/* Recording goes on after this: destructors and other threads may still be running. */
static void at_exit(int status, void *unused)
{
	(void)unused;
	exit_status = status & 0xff;
	qp_thread_flush();
	qp_process_set_state(QP_PROCESS_EXITED);
}

__attribute__((constructor)) static void at_load(void)
{
	int saved_errno = errno;
	libc_is_ready = true;
	qp_wrappers_init();
	qp_process_start();
	on_exit(at_exit, NULL);
	errno = saved_errno;
}

/* The exit handler may come after LTTng-UST has shut down. */
__attribute__((destructor)) static void at_unload(void)
{
	qp_thread_flush();
}
