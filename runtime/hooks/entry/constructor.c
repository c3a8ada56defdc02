/* The library's constructor and destructor: the steps of start-up that no hook may take. */
#include <errno.h>
#include <stdlib.h>

#include "runtime/hooks/calls/lock.h"
#include "runtime/hooks/entry/contexts.h"
#include "runtime/hooks/entry/cost.h"
#include "runtime/hooks/entry/descriptor_guard.h"
#include "runtime/hooks/entry/end.h"
#include "runtime/hooks/entry/namespaces.h"
#include "runtime/hooks/entry/pause.h"
#include "runtime/hooks/entry/per_event.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"

static void at_exit(int status, void *unused)
{
	(void)unused;
	qp_end_by_exit(status);
}

__attribute__((constructor)) static void at_load(void)
{
	int saved_errno = errno;
	qp_wrappers_init();
	qp_process_start_late();
	if (qp_process_has_started()) {
		qp_contexts_init();
		qp_cost_measure();
		qp_pause_handle_signal(qp_process.environment.stop_signal);
		qp_pause_handle_signal(qp_process.environment.continue_signal);
		qp_per_event_start();
		qp_descriptor_guard_update();
		on_exit(at_exit, NULL);
	}
	errno = saved_errno;
}

/* The exit handler may come after LTTng-UST has shut down. */
__attribute__((destructor)) static void at_unload(void)
{
	qp_namespaces_check();
	qp_thread_flush_at_exit();
	qp_per_event_before_exit();
}
