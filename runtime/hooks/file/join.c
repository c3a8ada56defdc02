#include "runtime/hooks/file/join.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>

#include "runtime/hooks/file/output.h"
#include "runtime/hooks/file/run.h"
#include "runtime/hooks/system/libc.h"

/* These stand for the obstacles that have no number of their own. */
#define NOT_REGULAR (-ENODEV)
#define NOT_A_RECORDING (-EILSEQ)
#define CANNOT_KEEP (-ENOTEMPTY)

/* Too large for the stack of a hook. Only one thread joins at a time. */
static char other_path[PATH_MAX];

static struct qp_file_header new_header(void)
{
	static struct utsname system;
	struct qp_file_header header = {
		.version = QP_PACKED_VERSION,
		.size = qp_io_page_size,
		.epoch_ns = qp_time_ns(CLOCK_REALTIME) - qp_time_ns(CLOCK_MONOTONIC),
		.run_count = 1,
		.runs = { qp_run_id },
	};
	memcpy(header.magic, QP_FILE_MAGIC, sizeof(header.magic));
	qp_syscall(SYS_uname, &system);
	stpcpy(header.host, system.nodename);
	return header;
}

static bool has_this_run(const struct qp_file_header *header)
{
	for (size_t i = 0; i < QP_FILE_RUNS; i++)
		if (header->runs[i] == qp_run_id)
			return true;
	return false;
}

/* An open file that is empty or a recording. */
struct recording {
	int fd; /* or an error */
	struct stat status;
	struct qp_file_header header;
};

static void open_recording(struct recording *file, const char *path, int flags, mode_t mode)
{
	int fd = file->fd = qp_io_create(path, flags, mode);
	if (fd < 0)
		return;
	if (qp_syscall(SYS_fstat, fd, &file->status) != 0 || !S_ISREG(file->status.st_mode)) {
		file->fd = NOT_REGULAR;
	} else {
		qp_io_read(fd, &file->header, sizeof(file->header), 0);
		if (file->status.st_size &&
		    memcmp(file->header.magic, QP_FILE_MAGIC, sizeof(file->header.magic)) != 0)
			file->fd = NOT_A_RECORDING;
	}
	if (file->fd < 0)
		qp_close(fd);
}

static int copy_into(int fd, const struct recording *file)
{
	if ((uint64_t)file->status.st_size > qp_file_size_limit())
		return -EFBIG;
	long result = qp_syscall(SYS_ftruncate, fd, 0);
	for (off_t done = 0; result >= 0 && done < file->status.st_size;)
		if (!(result = qp_syscall(SYS_sendfile, fd, file->fd, &done,
					  file->status.st_size - done)))
			break;
	return (int)QP_MIN(result, 0);
}

/* Leaves an empty file at the path. A file that is a mount point cannot be renamed. */
static int move_to(const char *path, struct recording *file, bool may_rename)
{
	struct recording kept;
	mode_t mode = file->status.st_mode;
	open_recording(&kept, path, O_NOFOLLOW, mode);
	if (kept.fd < 0)
		return kept.fd;
	int error = 0;
	if (may_rename && qp_syscall(SYS_renameat, AT_FDCWD, qp_output_path, AT_FDCWD, path) == 0) {
		qp_close(file->fd);
		open_recording(file, qp_output_path, 0, mode);
	} else if (!may_rename && kept.status.st_uid != qp_syscall(SYS_geteuid)) {
		error = -EPERM;
	} else if (!(error = copy_into(kept.fd, file))) {
		error = (int)qp_syscall(SYS_ftruncate, file->fd, 0);
	}
	qp_close(kept.fd);
	return error;
}

static int keep_earlier_run(struct recording *file)
{
	char *end = stpcpy(stpcpy(other_path, qp_output_path), ".old");
	if (!move_to(other_path, file, true))
		return 0;
	int error = -1;
	for (char digit = '1'; error && digit <= '9'; digit++) {
		stpcpy(end, (char[]){ '.', digit, '\0' });
		error = move_to(other_path, file, true);
	}
	if (error) {
		stpcpy(qp_spool_put_fallback(other_path, qp_output_path), ".old");
		error = move_to(other_path, file, false);
	}
	if (!error)
		QP_SAY("kept the earlier recording as ", other_path, ", since ", qp_output_path,
		       ".old is another file or cannot be written");
	return error ? CANNOT_KEEP : 0;
}

/* An unfinished file has lost its spool, and may have writers still. */
static int begin(struct recording *file)
{
	const struct qp_file_header *found = &file->header;
	uint64_t size = file->status.st_size;
	bool is_finished = found->end != QP_FILE_UNFINISHED;
	if (is_finished && found->id && found->end <= size && has_this_run(found)) {
		file->header.end = size;
		return qp_output_begin(file->fd, found);
	}
	/* A header and the block of one process hold no call, and must displace nothing. */
	int error = 0;
	if (size > 2 * qp_io_page_size || !is_finished)
		error = keep_earlier_run(file);
	else if (size)
		error = (int)qp_syscall(SYS_ftruncate, file->fd, 0);
	struct qp_file_header header = new_header();
	return error ? error : file->fd < 0 ? file->fd : qp_output_begin(file->fd, &header);
}

/* Its calls go into the file. If they cannot, or belong to one that was moved, they are kept. */
static void clear_abandoned_spool(const struct recording *file)
{
	uint64_t id = qp_spool->header.file.id;
	bool is_needed = id;
	if (id && id == file->header.id) {
		qp_output_resume(file->fd, file->header);
		is_needed = qp_output_finish() != 0;
		qp_output_close();
	}
	if (is_needed)
		qp_spool_set_aside();
	else
		qp_spool_remove();
}

/* A symbolic link stays, and the spool and PATH.old go beside the file that it leads to. */
static void resolve_links(const struct recording *file)
{
	struct stat status;
	if (qp_path_of(file->fd, other_path, PATH_MAX - QP_OLD_SUFFIX_SIZE) && *other_path == '/' &&
	    qp_io_stat(other_path, &status) == 0 &&
	    qp_file_id_matches(qp_file_id_of(&file->status), &status))
		stpcpy(qp_output_path, other_path);
}

/* Another process may replace the file until this one has the lock, so it is opened twice. */
static int lock_and_open(struct recording *file, bool may_be_beside)
{
	open_recording(file, qp_output_path, 0, 0666);
	if (file->fd < 0)
		return file->fd;
	resolve_links(file);
	bool is_held = qp_syscall(SYS_flock, file->fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
	qp_close(file->fd);
	file->fd = -1;
	int finding =
		is_held ? -EAGAIN : qp_spool_lock(qp_output_path, &file->status, may_be_beside);
	if (finding < 0 || finding == QP_SPOOL_IN_USE)
		return finding;
	open_recording(file, qp_output_path, 0, 0666);
	if (file->fd < 0)
		qp_spool_unlock();
	return file->fd < 0 ? file->fd : finding;
}

int qp_join(void)
{
	struct recording file;
	int finding = lock_and_open(&file, true);
	/* One that is found a second time cannot be deleted, so the next two tries avoid it. */
	for (int tries = 1; finding == QP_SPOOL_ABANDONED && tries < 4; tries++) {
		clear_abandoned_spool(&file);
		qp_close(file.fd);
		finding = lock_and_open(&file, tries < 2);
	}
	int error = finding == QP_SPOOL_NEW ? begin(&file) : QP_MIN(finding, 0);
	qp_close(file.fd);
	if (finding < 0)
		return finding;
	if (finding == QP_SPOOL_ABANDONED)
		error = -EACCES;
	if (!error)
		error = qp_spool_share();
	if (error) {
		(finding == QP_SPOOL_NEW ? qp_spool_remove : qp_spool_unlock)();
		return error;
	}
	struct qp_file_header *header = &qp_spool->header.file;
	if (!has_this_run(header))
		header->runs[(QP_ADD(header->run_count, 1) - 1) % QP_FILE_RUNS] = qp_run_id;
	qp_output_reopen();
	return 0;
}

static const char *describe(int error)
{
	switch (error) {
	case -EAGAIN:
		return "another program is using it";
	case NOT_REGULAR:
		return "it is not a regular file";
	case NOT_A_RECORDING:
		return "it holds something other than a recording, and is not overwritten";
	case CANNOT_KEEP:
		return "it holds an earlier recording, for which there is no other place";
	default:
		return qp_error_text(error);
	}
}

void qp_join_say_failure(int error)
{
	QP_SAY("cannot record to ", qp_output_path, ": ", describe(error),
	       "; set QPROF_FILE to another path");
}

void qp_join_never_started(void)
{
	int fd = qp_io_create(qp_output_path, O_EXCL, 0666);
	struct qp_file_header header = new_header();
	header.flags = QP_FILE_NEVER_STARTED;
	if (fd >= 0)
		qp_io_write(fd, 0, &header, sizeof(header));
	else if (fd == -EEXIST)
		QP_SAY("QPROF_START=0 and this process never started the recording, so it left ",
		       qp_output_path,
		       " as it was; call qprof_start(), or send the signal of "
		       "QPROF_SIG_CONT_PROFILING");
	qp_close(fd);
}
