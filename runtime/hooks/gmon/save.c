#include "runtime/hooks/gmon/save.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/hooks/file/io.h"
#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/system/libc.h"
#include "tracepoints/gmon/writer.h"
#include "tracepoints/packed/blocks.h"

#define MAX_MODULES 4096
#define MAX_PROGRAM_NAME 200
#define STATE_RUNNING 0 /* what the histogram measures: see QP_GMON_NOTE_PROCESS */

enum occasion {
	AT_THE_END,
	BEFORE_CONFINEMENT,
};

static struct {
	char folder[PATH_MAX]; /* absolute, or empty */
	char path[PATH_MAX];
	struct qp_descriptor descriptor;
	uintptr_t entry;
	bool expects_calls, parent_had_calls, is_saving;
} own = { .descriptor.fd = -1 };

/* Too large for the stack of a signal handler that calls _exit(). */
struct saving {
	struct qp_gmon_writer writer;
	int fd, failure;
	uint64_t size;
	size_t used, module_count;
	const struct qp_module *modules[MAX_MODULES];
	char other_path[PATH_MAX], bytes[64 * 1024];
};

static void flush(struct saving *saving)
{
	if (!saving->failure)
		saving->failure =
			qp_io_write(saving->fd, saving->size, saving->bytes, saving->used);
	saving->size += saving->used;
	saving->used = 0;
}

static void write_bytes(void *data, const void *bytes, size_t size)
{
	struct saving *saving = data;
	if (saving->used + size > sizeof(saving->bytes))
		flush(saving);
	memcpy(saving->bytes + saving->used, bytes, size);
	saving->used += size;
}

static uint64_t address_in_file(struct saving *saving, uint64_t address,
				const struct qp_module *pinned)
{
	const struct qp_module *module = pinned ? pinned : qp_modules_pin(address);
	size_t number = 0;
	while (number < saving->module_count && saving->modules[number] != module)
		number++;
	if (!module || number == MAX_MODULES)
		return QP_GMON_ADDRESS(QP_GMON_NO_MODULE, address);
	if (number == saving->module_count) {
		saving->modules[saving->module_count++] = module;
		struct qp_gmon_note note = { QP_GMON_NOTE_MODULE,
					     .values = { number, module->identity.key,
							 module->bias } };
		qp_gmon_add_note(&saving->writer, note, module->identity.description);
	}
	return QP_GMON_ADDRESS(number, address - module->bias);
}

static void write_entry(struct saving *saving, const struct qp_count *entry)
{
	uint64_t count =
		QP_LOAD(entry->counts[QP_UNRECORDED]) + QP_LOAD(entry->counts[QP_RECORDED]);
	if (!count)
		return;
	uint64_t to = address_in_file(saving, entry->to, entry->to_module);
	if (entry->lane == QP_SAMPLE_LANE)
		qp_gmon_add_samples(&saving->writer, to, count);
	else
		qp_gmon_add_calls(&saving->writer,
				  address_in_file(saving, entry->from, entry->from_module), to,
				  count);
}

static void write_counts(struct saving *saving, const char *name, enum occasion occasion)
{
	const struct qp_counts *counts = qp_counts;
	uintptr_t start = own.entry;
	const struct qp_module *program = qp_modules_pin(start);
	saving->writer =
		(struct qp_gmon_writer){ write_bytes, saving, QP_SECOND / QP_COUNTS_PERIOD_NS,
					 program ? start - program->bias : 0 };
	qp_gmon_begin(&saving->writer);
	uint64_t duration_ns = qp_time_ns(CLOCK_MONOTONIC) - counts->start_ns;
	struct qp_gmon_note process = { QP_GMON_NOTE_PROCESS,
					.values = { (uint64_t)counts->pid, duration_ns,
						    STATE_RUNNING } };
	qp_gmon_add_note(&saving->writer, process, name);
	address_in_file(saving, start, program);
	for (uint32_t index = 1, last = qp_counts_last(counts); index <= last; index++)
		if (qp_segments_entry(index))
			write_entry(saving, qp_segments_entry(index));
	if (counts->lost)
		qp_gmon_add_note(
			&saving->writer,
			(struct qp_gmon_note){ QP_GMON_NOTE_LOST, .values = { counts->lost } }, "");
	if (occasion != AT_THE_END)
		qp_gmon_add_note(&saving->writer,
				 (struct qp_gmon_note){ .kind = QP_GMON_NOTE_EARLY }, "");
	flush(saving);
}

/* Not from argv[0], which a program may write over. */
static const char *program_name(void)
{
	const struct qp_module *program = qp_modules_pin(own.entry);
	const char *path = program ? qp_identity_path(&program->identity) : "program";
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static void make_path(const char *name)
{
	char *at = stpcpy(own.path, own.folder);
	for (char *slash = own.path + 1; slash <= at; slash++) {
		char kept = *slash;
		*slash = '\0';
		if (kept == '/' || !kept)
			qp_syscall(SYS_mkdirat, AT_FDCWD, own.path, 0777);
		*slash = kept;
	}
	*at++ = '/';
	at = qp_put_decimal(at, qp_counts->pid);
	*at++ = '.';
	*(char *)mempcpy(at, name, strnlen(name, MAX_PROGRAM_NAME)) = '\0';
}

static void find_free_name(char *path)
{
	char *end = stpcpy(stpcpy(path, own.path), ".");
	struct stat status;
	int number = 0;
	do
		*qp_put_decimal(end, ++number) = '\0';
	while (qp_syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0);
}

static bool is_gmon_file(const char *path)
{
	int fd = qp_open(path, O_RDONLY | O_NOFOLLOW);
	char magic[sizeof(QP_GMON_MAGIC) - 1];
	qp_io_read(fd, magic, sizeof(magic), 0);
	qp_close(fd);
	return memcmp(magic, QP_GMON_MAGIC, sizeof(magic)) == 0;
}

/* A program may exec itself, and in a container it has the same pid each time. */
static int create_file(struct saving *saving, const char *name)
{
	make_path(name);
	int fd = qp_io_create(own.path, O_EXCL, 0666);
	if (fd != -EEXIST)
		return fd;
	find_free_name(saving->other_path);
	if (!is_gmon_file(own.path) ||
	    qp_syscall(SYS_renameat, AT_FDCWD, own.path, AT_FDCWD, saving->other_path) != 0)
		stpcpy(own.path, saving->other_path);
	return qp_io_create(own.path, O_EXCL, 0666);
}

static int open_file(struct saving *saving, const char *name)
{
	struct qp_file_id id = { own.descriptor.device, own.descriptor.inode };
	struct stat status;
	int fd = id.inode ? qp_io_borrow(&own.descriptor, own.path, id, &status) : -ENOENT;
	if (fd != -ENOENT)
		return fd;
	fd = create_file(saving, name);
	own.descriptor = qp_descriptor_keep(fd);
	return fd < 0 ? fd : own.descriptor.fd;
}

static void write_file(enum occasion occasion)
{
	struct saving *saving = qp_allocate(sizeof(*saving));
	if (!saving)
		return;
	const char *name = program_name();
	saving->fd = open_file(saving, name);
	saving->failure = QP_MIN(saving->fd, 0);
	if (!saving->failure)
		write_counts(saving, name, occasion);
	if (!saving->failure)
		qp_syscall(SYS_ftruncate, saving->fd, saving->size);
	/* gprof would take a part for the whole. */
	if (saving->failure && saving->fd >= 0) {
		qp_syscall(SYS_ftruncate, saving->fd, 0);
		qp_syscall(SYS_unlinkat, AT_FDCWD, own.path, 0);
		qp_io_drop(&own.descriptor);
	}
	if (saving->failure)
		QP_SAY("cannot write ", own.path, ": ", qp_error_text(saving->failure),
		       "; set PROFDIR to a folder that the program may write to");
	qp_unmap(saving, sizeof(*saving));
}

/* A shell that merely inherited the library and the variable writes nothing. */
static bool save(enum occasion occasion)
{
	if (QP_LOAD(qp_counting) != QP_COUNTING_ON || !*own.folder || qp_is_sandboxed() ||
	    qp_counts->pid != qp_syscall(SYS_getpid) ||
	    !(qp_counts->last || own.parent_had_calls ||
	      (own.expects_calls && occasion != AT_THE_END)))
		return false;
	uint64_t mask = qp_signals_block();
	/* An exit must not cut short the file that another thread is writing. */
	while (!QP_SWAP_IF(own.is_saving, false, true))
		qp_sleep(QP_MS);
	write_file(occasion);
	QP_STORE(own.is_saving, false);
	qp_signals_restore(mask);
	return true;
}

void qp_counts_save(void)
{
	save(AT_THE_END);
}

void qp_counts_before_losing_access(void)
{
	if (*own.folder && !qp_descriptor_is_intact(&own.descriptor))
		save(BEFORE_CONFINEMENT);
}

bool qp_save_before_sandbox(void)
{
	return save(BEFORE_CONFINEMENT);
}

void qp_save_expect_calls(void)
{
	own.expects_calls = true;
}

void qp_save_forget_parent(void)
{
	own.parent_had_calls |= qp_counts->last != 0;
	own.is_saving = false;
	qp_io_drop(&own.descriptor);
}

bool qp_save_prepare(const char *folder, uintptr_t entry)
{
	own.entry = entry;
	if (qp_io_make_absolute(own.folder, folder, NAME_MAX + sizeof("/")))
		return true;
	QP_SAY("ignoring PROFDIR: the path is too long, or the current folder is gone");
	*own.folder = '\0';
	return false;
}
