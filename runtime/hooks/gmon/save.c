#include "runtime/hooks/gmon/save.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/hooks/names/modules.h"
#include "tracepoints/gmon/writer.h"
#include "tracepoints/packed/blocks.h"

#define MAX_MODULES 4096
#define MAX_PROGRAM_NAME 200
#define STATE_RUNNING 0 /* what the histogram measures: see QP_GMON_NOTE_PROCESS */

/* Too large for the stack of a signal handler that calls _exit(). */
struct saving {
	struct qp_gmon_writer writer;
	int fd, failure;
	uint64_t room;
	size_t used, module_count;
	const struct qp_module *modules[MAX_MODULES];
	char path[PATH_MAX], bytes[64 * 1024];
};

static void flush(struct saving *saving)
{
	if (saving->used > saving->room)
		saving->failure = EFBIG;
	for (size_t done = 0; done < saving->used && !saving->failure;) {
		long written =
			syscall(SYS_write, saving->fd, saving->bytes + done, saving->used - done);
		if (written <= 0)
			saving->failure = errno;
		done += (size_t)written;
	}
	saving->room -= saving->used;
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

static void write_counts(struct saving *saving, const struct qp_counts *counts, const char *name)
{
	uintptr_t start = getauxval(AT_ENTRY);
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
		write_entry(saving, &counts->entries[index]);
	if (counts->lost)
		qp_gmon_add_note(
			&saving->writer,
			(struct qp_gmon_note){ QP_GMON_NOTE_LOST, .values = { counts->lost } }, "");
	flush(saving);
}

/* Not from argv[0], which a program may write over. */
static const char *program_name(void)
{
	const struct qp_module *program = qp_modules_pin(getauxval(AT_ENTRY));
	const char *path = program ? qp_identity_path(&program->identity) : "program";
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static void make_path(char *path, const char *folder, int32_t pid, const char *name)
{
	char *at = stpcpy(path, folder);
	for (char *slash = path + 1; slash <= at; slash++) {
		char kept = *slash;
		*slash = '\0';
		if (kept == '/' || !kept)
			syscall(SYS_mkdirat, AT_FDCWD, path, 0777);
		*slash = kept;
	}
	*at++ = '/';
	at = qp_put_decimal(at, pid);
	*at++ = '.';
	*(char *)mempcpy(at, name, strnlen(name, MAX_PROGRAM_NAME)) = '\0';
}

void qp_counts_write_file(const struct qp_counts *counts, const char *folder)
{
	struct saving *saving = qp_allocate(sizeof(*saving));
	if (!saving)
		return;
	const char *name = program_name();
	make_path(saving->path, folder, counts->pid, name);
	saving->room = qp_file_size_limit();
	saving->fd = qp_open(saving->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
	if (saving->fd < 0)
		saving->failure = -saving->fd;
	else
		write_counts(saving, counts, name);
	/* gprof would take a part for the whole. */
	if (saving->failure && saving->fd >= 0)
		syscall(SYS_unlinkat, AT_FDCWD, saving->path, 0);
	if (saving->failure)
		QP_SAY("cannot write ", saving->path, ": ", strerrordesc_np(saving->failure),
		       "; set PROFDIR to a folder that the program may write to");
	qp_close(saving->fd);
	qp_unmap(saving, sizeof(*saving));
}
