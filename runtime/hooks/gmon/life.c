/* How counting starts, forks and ends. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/gmon/save.h"
#include "runtime/hooks/system/dynamic.h"
#include "runtime/hooks/system/inherited_sandbox.h"
#include "runtime/hooks/system/system.h"
#include "runtime/hooks/timer/timer.h"
#include "tracepoints/packed/blocks.h"

static bool has_folder, is_shared;
static struct qp_descriptor shared = { .fd = -1 };

static struct qp_counts *map_table(int fd, int flags)
{
	struct qp_counts *counts = qp_reserve(fd, 0, sizeof(*counts), flags);
	if (counts && qp_make_writable(counts, sizeof(*counts)))
		return counts;
	qp_unmap(counts, sizeof(*counts));
	return NULL;
}

static struct qp_counts *map_shared(void)
{
	int fd = qp_file_size_limit() < sizeof(struct qp_counts)
			 ? -1
			 : (int)qp_syscall(SYS_memfd_create, QP_COUNTS_NAME,
					   MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct qp_counts *counts = NULL;
	if (fd >= 0 && qp_syscall(SYS_ftruncate, fd, sizeof(*counts)) == 0 &&
	    qp_syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		counts = map_table(fd, MAP_SHARED);
	if (counts) {
		shared = qp_descriptor_keep(fd);
	} else {
		QP_SAY("ignoring QCONN_PROFILER: cannot make 65 MiB of shared memory; "
		       "raise `ulimit -f` and `ulimit -v`");
		qp_close(fd);
	}
	return counts;
}

static bool create_table(void)
{
	struct qp_counts *counts = is_shared ? map_shared() : NULL;
	if (!counts && has_folder)
		counts = map_table(-1, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
	if (!counts) {
		if (has_folder)
			QP_SAY("ignoring PROFDIR: cannot map 65 MiB; raise `ulimit -v`");
		return false;
	}
	qp_syscall(SYS_madvise, counts, sizeof(*counts), MADV_DONTDUMP);
	counts->version = QP_COUNTS_VERSION;
	counts->pid = (int32_t)qp_syscall(SYS_getpid);
	counts->start_ns = qp_time_ns(CLOCK_MONOTONIC);
	counts->has_hooks = qp_counts && qp_counts->has_hooks;
	QP_STORE(counts->magic, QP_COUNTS_MAGIC);
	QP_STORE(qp_counts, counts);
	return true;
}

static void after_fork_in_child(void)
{
	if (qp_counting != QP_COUNTING_ON)
		return;
	uint64_t mask = qp_signals_block();
	const struct qp_counts *parents = qp_counts;
	qp_save_forget_parent();
	if (qp_descriptor_is_intact(&shared))
		qp_close(shared.fd);
	if (!create_table())
		qp_counting = QP_COUNTING_OFF;
	qp_unmap(parents, sizeof(*parents));
	qp_signals_restore(mask);
}

void qp_counts_before_exec(void)
{
	qp_timer_set_held(true);
	qp_counts_save();
}

void qp_counts_after_failed_exec(void)
{
	qp_timer_set_held(false);
}

void qp_counts_before_sandbox(void)
{
	qp_timer_hold_all(true);
	if (qp_save_before_sandbox())
		QP_SAY("the program installs a seccomp filter, so PROFDIR's file was written now "
		       "and lacks all later calls; record those with QPROF_FILE or `qprof record`");
	else if (qp_timer_is_running())
		QP_SAY("the program installs a seccomp filter, so its CPU time is sampled no "
		       "further");
}

void qp_counts_after_failed_sandbox(void)
{
	qp_timer_hold_all(qp_is_sandboxed());
}

static void at_exit(int status, void *unused)
{
	(void)status;
	(void)unused;
	qp_counts_save();
}

void qp_counts_decide(void)
{
	static bool is_deciding;
	if (!environ || !QP_SWAP_IF(is_deciding, false, true))
		return;
	int saved_errno = errno;
	bool is_confined = !getauxval(AT_SECURE) && qp_sandbox_is_inherited();
	const char *profdir = secure_getenv("PROFDIR");
	const char *device = secure_getenv("QCONN_PROFILER");
	has_folder = !is_confined && profdir && *profdir &&
		     qp_save_prepare(profdir, getauxval(AT_ENTRY));
	if (has_folder && qp_dynamic_has_instrumented_code())
		qp_save_expect_calls();
	is_shared = device && *device;
	bool is_on = !is_confined && create_table();
	if (is_on) {
		pthread_atfork(NULL, NULL, after_fork_in_child);
		qp_counts_listen();
		/* Registered before the loader's, so it runs after every destructor. */
		on_exit(at_exit, NULL);
		at_quick_exit(qp_counts_save);
	}
	QP_STORE(qp_counting, is_on ? QP_COUNTING_ON : QP_COUNTING_OFF);
	errno = saved_errno;
}

__attribute__((constructor)) static void at_load(void)
{
	qp_counts_decide();
	if (!environ)
		qp_counting = QP_COUNTING_OFF;
}
