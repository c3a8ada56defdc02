#include "runtime/hooks/entry/per_event.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/system/dynamic.h"

static char path[PATH_MAX];
static bool was_tried;

void qp_per_event_locate(void)
{
	Dl_info self;
	if (!dladdr(&qp_process, &self) || !realpath(self.dli_fname, path))
		return;
	char *name = strrchr(path, '/') + 1;
	if (name + sizeof(QP_PROVIDER_FILE) <= path + sizeof(path))
		memcpy(name, QP_PROVIDER_FILE, sizeof(QP_PROVIDER_FILE));
}

/* A shell or a compiler that merely inherited the variables is spared LTTng-UST's threads. */
bool qp_per_event_is_needed(void)
{
	if (!*path || QP_LOAD(was_tried))
		return false;
	for (const struct link_map *binary = qp_dynamic_first(); binary; binary = binary->l_next)
		if (qp_dynamic_imports(binary, "__cyg_profile_func_enter") ||
		    qp_dynamic_imports(binary, "qprof_"))
			return true;
	return false;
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
	if (qp_syscall(SYS_gettid) != qp_syscall(SYS_getpid))
		return;
	qp_is_unrecorded = true;
	qp_process.provider->outlive_main();
	qp_is_unrecorded = false;
}

static pthread_key_t end_key;
static bool has_end_key;

void qp_per_event_prepare_thread(void)
{
	qp_is_unrecorded = true;
	qp_process.provider->prepare_thread();
	if (has_end_key)
		pthread_setspecific(end_key, &end_key);
	qp_is_unrecorded = false;
}

void qp_per_event_start(void)
{
	if (!*path || qp_is_sandboxed() || !QP_SWAP_IF(was_tried, false, true))
		return;
	qp_is_unrecorded = true;
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	const struct qp_provider *provider = library ? dlsym(library, QP_PROVIDER_SYMBOL) : NULL;
	qp_is_unrecorded = false;
	if (!provider) {
		QP_SAY("cannot emit LTTng events, so the program runs unprofiled; install "
		       "LTTng-UST and all of qprof's lib folder: ",
		       dlerror());
		return;
	}
	if (qp_process.environment.invitation.socket)
		provider->set_clock(read_lttng_clock);
	has_end_key = pthread_key_create(&end_key, at_thread_end) == 0;
	QP_STORE(qp_process.provider, provider);
	qp_per_event_prepare_thread();
	if (qp_gate_page.gate)
		qp_control_announce(qp_process.control);
}
