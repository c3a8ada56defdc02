#include "runtime/hooks/entry/per_event.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/system/link_maps.h"
#include "runtime/hooks/thread/thread.h"

#define MAX_LISTENERS 4

static char path[PATH_MAX];
static pthread_key_t end_key;
static bool has_end_key;
/* The provider, and what the loader added after it, came only for qprof's sake. */
static struct link_map *first_loaded, *last_loaded;
/* LTTng-UST's threads, one for each daemon that it listens to. A fork leaves stale ones. */
static void *(*listener_function)(void *argument);
static struct listener {
	long pid; /* It is negative while the slot is being filled. */
	pthread_t thread;
	pid_t tid;
} listeners[MAX_LISTENERS];
static __thread bool is_listener __attribute__((tls_model("initial-exec")));

/* At the first chance, while a relative path still means what it meant to the loader. */
static void locate_provider(void)
{
	Dl_info self;
	if (*path || !dladdr(&qp_process, &self) || !realpath(self.dli_fname, path))
		return;
	char *name = strrchr(path, '/') + 1;
	if (name + sizeof(QP_PROVIDER_FILE) <= path + sizeof(path))
		memcpy(name, QP_PROVIDER_FILE, sizeof(QP_PROVIDER_FILE));
}

/* The consumer daemon stamps packets too, so this must be the clock of the recorder's namespace. */
static uint64_t read_lttng_clock(void)
{
	return qp_time_ns(CLOCK_MONOTONIC) +
	       (uint64_t)qp_process.environment.invitation.clock_offset_ns;
}

/* LTTng-UST's threads would keep the process alive after main() calls pthread_exit(). */
static void at_thread_end(void *unused)
{
	(void)unused;
	if (qp_is_sandboxed() || qp_syscall(SYS_gettid) != qp_syscall(SYS_getpid))
		return;
	qp_own_work.is_under_way = true;
	qp_process.provider->outlive_main();
	qp_own_work.is_under_way = false;
}

void qp_per_event_prepare_thread(void)
{
	if (qp_is_sandboxed())
		return;
	qp_own_work.is_under_way = true;
	qp_process.provider->prepare_thread();
	if (has_end_key)
		pthread_setspecific(end_key, &end_key);
	qp_own_work.is_under_way = false;
}

/* A sanitizer starts every thread in one function of its own, which says nothing of the thread. */
static bool is_lttngs(const void *function)
{
	const struct link_map *lttng = qp_link_maps_library(QP_LTTNG_SONAME);
	Dl_info place;
	return lttng && dladdr(function, &place) && (uintptr_t)place.dli_fbase == lttng->l_addr;
}

bool qp_per_event_is_listener(void *(*function)(void *argument))
{
	if (qp_own_work.is_under_way && !QP_LOAD(qp_process.provider) && is_lttngs(function))
		QP_STORE(listener_function, function);
	return function == QP_LOAD(listener_function);
}

void *qp_per_event_run_listener(void *argument)
{
	is_listener = true;
	long pid = qp_syscall(SYS_getpid);
	for (struct listener *each = listeners; each < listeners + MAX_LISTENERS; each++) {
		long earlier = QP_LOAD(each->pid);
		if (earlier == pid || earlier == -pid || !QP_SWAP_IF(each->pid, earlier, -pid))
			continue;
		each->thread = pthread_self();
		each->tid = (pid_t)qp_syscall(SYS_gettid);
		QP_STORE(each->pid, pid);
		void *result = listener_function(argument);
		QP_STORE(each->pid, 0);
		return result;
	}
	return listener_function(argument);
}

/* This may run before the library is relocated, when it has no thread-local variables yet. */
bool qp_per_event_is_in_listener(void)
{
	return QP_LOAD(listener_function) && is_listener;
}

/* pthread_cancel() aborts without it, and by then the program may be unable to open a file. */
static void load_unwinder(void)
{
	qp_own_work.is_under_way = true;
	if (!dlopen(LIBGCC_S_SO, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE))
		dlerror();
	qp_own_work.is_under_way = false;
}

static void load_provider(void)
{
	qp_own_work.is_under_way = true;
	/* LTTng-UST forks as it loads, and inside Clang's ThreadSanitizer's dlopen() that fails. */
	void *library =
		QP_REAL(dlopen, QP_WRAPPED_DLOPEN)(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	const struct qp_provider *provider = library ? dlsym(library, QP_PROVIDER_SYMBOL) : NULL;
	qp_own_work.is_under_way = false;
	if (!provider) {
		QP_SAY("cannot emit LTTng events, so the program runs unprofiled; install "
		       "LTTng-UST and all of qprof's lib folder: ",
		       dlerror());
		return;
	}
	dlinfo(library, RTLD_DI_LINKMAP, (void *)&first_loaded);
	for (last_loaded = first_loaded; last_loaded->l_next;)
		last_loaded = last_loaded->l_next;
	load_unwinder();
	if (qp_process.environment.invitation.socket)
		provider->set_clock(read_lttng_clock);
	has_end_key = pthread_key_create(&end_key, at_thread_end) == 0;
	QP_STORE(qp_process.provider, provider);
	qp_per_event_prepare_thread();
	qp_control_announce(qp_process.control);
}

/* Under a recorder, a shell that merely inherited the variables is spared LTTng-UST's threads. */
void qp_per_event_start(void)
{
	static bool was_tried;
	const struct qp_environment *environment = &qp_process.environment;
	bool is_asked_for =
		environment->kernel_trace || environment->recording_flags & QP_RECORDING_PER_EVENT;
	if (!is_asked_for || !qp_gate_page.gate || qp_is_sandboxed() || QP_LOAD(was_tried))
		return;
	locate_provider();
	if ((environment->kernel_trace || qp_process_has_instrumented_code()) &&
	    QP_SWAP_IF(was_tried, false, true))
		load_provider();
}

static void drop_destructors_of(const struct link_map *binary)
{
	uintptr_t page_size = getauxval(AT_PAGESZ);
	for (Elf64_Dyn *entry = binary->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_FINI_ARRAYSZ &&
		    qp_make_writable((void *)((uintptr_t)entry / page_size * page_size), page_size))
			entry->d_un.d_val = 0;
}

/* LTTng-UST cannot be unloaded or told to stop. Its destructors take locks and open files. */
static void drop_destructors(void)
{
	for (const struct link_map *binary = first_loaded; binary != last_loaded;
	     binary = binary->l_next)
		drop_destructors_of(binary);
	drop_destructors_of(last_loaded);
}

static void end_listeners(void)
{
	long pid = qp_syscall(SYS_getpid);
	qp_own_work.is_under_way = true;
	for (struct listener *each = listeners; each < listeners + MAX_LISTENERS; each++)
		if (QP_SWAP_IF(each->pid, pid, 0))
			qp_process.provider->end_listener(each->thread, each->tid);
	qp_own_work.is_under_way = false;
}

void qp_per_event_before_sandbox(bool covers_all_threads)
{
	/* If the program brought LTTng-UST itself, its filter allows for the listeners. */
	if (covers_all_threads && !qp_is_sandboxed() && first_loaded != last_loaded)
		end_listeners();
	qp_process.provider->ignore_forks();
	drop_destructors();
}

void qp_per_event_before_exit(void)
{
	const struct qp_provider *provider = QP_LOAD(qp_process.provider);
	if (provider && !qp_is_sandboxed() && provider->missed_a_fork())
		drop_destructors();
}
