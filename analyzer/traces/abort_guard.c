#include "analyzer/traces/abort_guard.h"

#include <babeltrace2/babeltrace.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <glib.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

/* From the handler to the caller of abort(), with room to spare. */
#define MAX_FRAMES 16

static _Thread_local sigjmp_buf *way_out;
static struct sigaction usual_action;

static Dl_info describe(const char *return_address)
{
	Dl_info info = { 0 };
	/* A call that never returns may be the last instruction of its function. */
	dladdr(return_address - 1, &info);
	return info;
}

/* Since 2.1 its CTF plugin is in C++, where an exception that nobody catches ends in abort(). */
static bool is_babeltrace(const char *path)
{
	const char *name = path ? strrchr(path, '/') : NULL;
	return name && (g_str_has_prefix(name, "/libbabeltrace2") ||
			g_str_has_prefix(name, "/babeltrace-plugin-ctf") ||
			g_str_has_prefix(name, "/libstdc++"));
}

static bool babeltrace_called_abort(void)
{
	void *frames[MAX_FRAMES];
	int count = backtrace(frames, MAX_FRAMES);
	for (int i = 0; i + 1 < count; i++)
		if (g_strcmp0(describe(frames[i]).dli_sname, "abort") == 0)
			return is_babeltrace(describe(frames[i + 1]).dli_fname);
	return false;
}

static void on_abort(int number)
{
	if (way_out && babeltrace_called_abort())
		siglongjmp(*way_out, 1);
	sigaction(number, &usual_action, NULL);
	(void)raise(number);
}

static gpointer install_handler(gpointer unused G_GNUC_UNUSED)
{
	/* The first backtrace() loads the unwinder, which a handler must not do. */
	void *frame;
	backtrace(&frame, 1);
	/* With SA_NODEFER there is no mask to restore, so a guarded call makes no system call. */
	struct sigaction action = { .sa_handler = on_abort, .sa_flags = SA_NODEFER };
	sigaction(SIGABRT, &action, &usual_action);
	return NULL;
}

bool qp_bt_call_guarded(void (*call)(void *data), void *data)
{
	static GOnce once = G_ONCE_INIT;
	g_once(&once, install_handler, NULL);
	sigjmp_buf here;
	if (sigsetjmp(here, 0)) {
		way_out = NULL;
		bt_current_thread_clear_error();
		return false;
	}
	way_out = &here;
	call(data);
	way_out = NULL;
	return true;
}
