/*
 * Learns of each binary that is loaded or unloaded. The start files that a compiler links into
 * every binary call __gmon_start__(), if anything defines it, just before the binary's
 * constructors. In a dlopen() that is in the loading thread and under the loader's lock. So no
 * code need run after a dlopen(): a wrapper with a frame would change where it searches.
 */
#include <dlfcn.h>
#include <errno.h>

#include "runtime/hooks/entry/descriptor_guard.h"
#include "runtime/hooks/entry/namespaces.h"
#include "runtime/hooks/entry/per_event.h"
#include "runtime/hooks/entry/rebind.h"
#include "runtime/hooks/entry/site_hooks.h"
#include "runtime/hooks/entry/stand_in.h"
#include "runtime/hooks/entry/start.h"
#include "runtime/hooks/entry/wrappers.h"
#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/names/caller_frames.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/names/patching.h"
#include "runtime/hooks/names/patterns.h"
#include "runtime/hooks/process/file.h"

/* The first notice also starts this library, before any constructor can call a hook. */
static void after_load(uintptr_t loading)
{
	qp_site_hooks_init(qp_process_start);
	bool has_changed = qp_modules_update(loading);
	if (!qp_gate_page.gate)
		qp_process_start();
	if (!has_changed || !qp_process_has_started())
		return;
	qp_caller_frames_forget();
	qp_stand_ins_note_load();
	qp_modules_settle(qp_rebind_hooks);
	qp_patterns_request_verdicts(false);
	qp_patching_after_load();
	qp_file_after_load();
	qp_per_event_start();
	qp_descriptor_guard_update();
	qp_process_warn_if_left_out();
}

QP_EXPORT void __gmon_start__(void)
{
	int saved_errno = errno;
	after_load((uintptr_t)__builtin_return_address(0));
	errno = saved_errno;
}

QP_EXPORT int dlclose(void *handle)
{
	qp_namespaces_check();
	qp_counts_pin();
	qp_patching_before_unload();
	qp_modules_before_unload();
	int result = QP_REAL(dlclose, QP_WRAPPED_DLCLOSE)(handle);
	qp_counts_pin();
	qp_caller_frames_forget();
	qp_modules_after_unload();
	qp_patching_after_unload();
	qp_counts_retire();
	return result;
}
