/* How counting starts, forks and ends. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/hooks/gmon/counts.h"
#include "runtime/hooks/gmon/save.h"
#include "runtime/hooks/system/system.h"
#include "runtime/hooks/timer/timer.h"
#include "tracepoints/packed/blocks.h"

static char folder[PATH_MAX]; /* absolute, or empty */
static bool is_shared, parent_had_calls;
static struct qp_descriptor shared = { .fd = -1 };

static struct qp_counts *map_shared(void)
{
	int fd = qp_file_size_limit() < sizeof(struct qp_counts)
			 ? -1
			 : memfd_create(QP_COUNTS_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct qp_counts *counts = NULL;
	if (fd >= 0 && ftruncate(fd, sizeof(*counts)) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		counts = qp_map(fd, 0, sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED);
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
	if (!counts && *folder)
		counts = qp_map(-1, 0, sizeof(*counts), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
	if (!counts) {
		if (*folder)
			QP_SAY("ignoring PROFDIR: cannot map 65 MiB; raise `ulimit -v`");
		return false;
	}
	madvise(counts, sizeof(*counts), MADV_DONTDUMP);
	counts->version = QP_COUNTS_VERSION;
	counts->pid = getpid();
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
	int saved_errno = errno;
	uint64_t mask = qp_signals_block();
	const struct qp_counts *parents = qp_counts;
	parent_had_calls |= parents->last != 0;
	if (qp_descriptor_is_intact(&shared))
		qp_close(shared.fd);
	if (!create_table())
		qp_counting = QP_COUNTING_OFF;
	qp_unmap(parents, sizeof(*parents));
	qp_signals_restore(mask);
	errno = saved_errno;
}

/* A shell that merely inherited the library and the variable writes nothing. */
void qp_counts_save(void)
{
	static bool is_saving;
	if (QP_LOAD(qp_counting) != QP_COUNTING_ON || !*folder || qp_counts->pid != getpid() ||
	    !(qp_counts->last || parent_had_calls) || !QP_SWAP_IF(is_saving, false, true))
		return;
	int saved_errno = errno;
	uint64_t mask = qp_signals_block();
	qp_counts_write_file(qp_counts, folder);
	qp_signals_restore(mask);
	QP_STORE(is_saving, false);
	errno = saved_errno;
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

static void at_exit(int status, void *unused)
{
	(void)status;
	(void)unused;
	qp_counts_save();
}

/* Now, since the program may change its folder. */
static void choose_folder(const char *given)
{
	size_t length = *given != '/' && getcwd(folder, sizeof(folder)) ? strlen(folder) : 0;
	if (length + strlen(given) + NAME_MAX + sizeof("//") > sizeof(folder)) {
		QP_SAY("ignoring PROFDIR: the path is too long");
		*folder = '\0';
		return;
	}
	if (length)
		folder[length++] = '/';
	memcpy(folder + length, given, strlen(given) + 1);
}

void qp_counts_decide(void)
{
	static bool is_deciding;
	if (!environ || !QP_SWAP_IF(is_deciding, false, true))
		return;
	int saved_errno = errno;
	const char *profdir = secure_getenv("PROFDIR");
	const char *device = secure_getenv("QCONN_PROFILER");
	if (profdir && *profdir)
		choose_folder(profdir);
	is_shared = device && *device;
	bool is_on = create_table();
	if (is_on) {
		pthread_atfork(NULL, NULL, after_fork_in_child);
		qp_counts_listen();
		/* Registered before the loader's, so it runs after every destructor. */
		on_exit(at_exit, NULL);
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
