#include "analyzer/input/traces/crash_guard.h"

#include <babeltrace2/babeltrace.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <glib.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* From the handler to babeltrace2's innermost frame, with room to spare. */
#define MAX_FRAMES 24

/* GLib raises SIGTRAP when a damaged length makes an allocation fail. */
static const int crash_signals[] = { SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP };
static struct sigaction usual_actions[NSIG];
static _Thread_local sigjmp_buf *way_out;

struct frame {
	const char *library, *function; /* the second may be NULL */
};

static struct frame describe(const char *return_address)
{
	Dl_info info = { 0 };
	/* A call that never returns may be the last instruction of its function. */
	dladdr(return_address - 1, &info);
	const char *slash = info.dli_fname ? strrchr(info.dli_fname, '/') : NULL;
	return (struct frame){ slash ? slash + 1 : "", info.dli_sname };
}

/*
 * GLib and libstdc++ fail on behalf of their caller. libc does not: what fails in it, but for the
 * sending of the signal, is most likely its check of a heap that anyone may have spoiled.
 */
static bool crashed_in_babeltrace(const void *signal_frame, bool was_raised)
{
	void *frames[MAX_FRAMES];
	int count = backtrace(frames, MAX_FRAMES);
	int i = 0;
	while (i < count && frames[i++] != signal_frame)
		continue;
	for (bool is_raising = was_raised; i < count; i++) {
		struct frame frame = describe(frames[i]);
		if (is_raising && g_str_has_prefix(frame.library, "libc.so"))
			is_raising = g_strcmp0(frame.function, "abort") != 0;
		else if (!g_str_has_prefix(frame.library, "libglib-") &&
			 !g_str_has_prefix(frame.library, "libstdc++"))
			return g_str_has_prefix(frame.library, "libbabeltrace2") ||
			       g_str_has_prefix(frame.library, "babeltrace-plugin-ctf");
	}
	return false;
}

static void on_crash(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	bool was_sent = info->si_code <= 0;
	sigjmp_buf *target = g_steal_pointer(&way_out);
	if (target && (!was_sent || info->si_pid == getpid()) &&
	    crashed_in_babeltrace(__builtin_return_address(0), was_sent))
		siglongjmp(*target, 1);
	sigaction(number, &usual_actions[number], NULL);
	/* A fault comes again by itself, and then a core dump shows its own address. */
	if (was_sent || number == SIGTRAP)
		(void)raise(number);
}

static gpointer install_handler(gpointer unused G_GNUC_UNUSED)
{
	/* The first backtrace() loads the unwinder, which a handler must not do. */
	void *frame;
	backtrace(&frame, 1);
	/* With SA_NODEFER there is no mask to restore, so a guarded call makes no system call. */
	struct sigaction action = { .sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_NODEFER };
	for (size_t i = 0; i < G_N_ELEMENTS(crash_signals); i++)
		sigaction(crash_signals[i], &action, &usual_actions[crash_signals[i]]);
	return NULL;
}

bool qp_bt_call_guarded(void (*call)(void *data), void *data)
{
	static GOnce once = G_ONCE_INIT;
	g_once(&once, install_handler, NULL);
	sigjmp_buf here;
	if (sigsetjmp(here, 0)) {
		bt_current_thread_clear_error();
		return false;
	}
	way_out = &here;
	call(data);
	way_out = NULL;
	return true;
}
