#include "analyzer/output/exports/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/input/traces/gmon_file.h"
#include "common/trace_files.h"
#include "tracepoints/packed/blocks.h"

#define NEW_FILE_MODE 0666

static char *temporary_name(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	return g_strdup_printf("%s/.qprof-export-%d-%08x", folder, getpid(), g_random_int());
}

/* A file with no name leaves nothing behind, however qprof ends. Not every file system has them. */
static int open_beside(struct qp_output_file *file)
{
	g_autofree char *folder = g_path_get_dirname(file->path);
	int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
	if (fd >= 0)
		return fd;
	file->temporary = temporary_name(file->path);
	return open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
}

static bool is_standard_output(const char *path)
{
	return g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout");
}

/* A gmon file that was exported is of no process, and can be made again from its trace. */
static bool is_gmon_of_a_run(const char *path)
{
	g_autoptr(GMappedFile) mapped =
		qp_file_begins_with(path, QP_GMON_MAGIC, strlen(QP_GMON_MAGIC))
			? g_mapped_file_new(path, FALSE, NULL)
			: NULL;
	if (!mapped)
		return false;
	g_auto(qp_gmon_file) file = { 0 };
	qp_gmon_file_parse(&file, (const uint8_t *)g_mapped_file_get_contents(mapped),
			   g_mapped_file_get_length(mapped), NULL);
	return !file.program || file.pid;
}

bool qp_output_file_check(const char *path, GError **error)
{
	if (is_standard_output(path))
		return true;
	if (qp_file_begins_with(path, QP_FILE_MAGIC, strlen(QP_FILE_MAGIC)) ||
	    qp_file_begins_with(path, QP_SPOOL_MAGIC, strlen(QP_SPOOL_MAGIC)) ||
	    is_gmon_of_a_run(path))
		return qp_fail(error, "%s is a trace, and is not overwritten: name another file",
			       path);
	g_autofree char *trace = qp_find_enclosing_trace(path);
	if (trace)
		return qp_fail(error, "%s is inside the trace %s: name a file outside it", path,
			       trace);
	return !qp_is_ctf_file(path) ||
	       qp_fail(error, "%s is part of a trace, and is not overwritten: name another file",
		       path);
}

static int open_output(struct qp_output_file *file, const char *path)
{
	if (is_standard_output(path))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	struct stat earlier;
	if (stat(path, &earlier) != 0) {
		file->path = g_strdup(path);
		return errno == ENOENT && *path ? open_beside(file) : -1;
	}
	if (!S_ISREG(earlier.st_mode))
		return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	file->path = realpath(path, NULL);
	int fd = file->path && access(path, W_OK) == 0 ? open_beside(file) : -1;
	if (fd >= 0)
		fchmod(fd, earlier.st_mode & ACCESSPERMS);
	return fd;
}

bool qp_output_file_init(struct qp_output_file *file, const char *path, GError **error)
{
	*file = (struct qp_output_file){ 0 };
	if (!qp_output_file_check(path, error))
		return false;
	int fd = open_output(file, path);
	file->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (!file->stream && is_standard_output(path))
		return qp_fail(error, "cannot write the result: the standard output is closed");
	return file->stream ||
	       qp_fail(error, "cannot write %s: %s. Name a file in a folder that you may write to",
		       path, g_strerror(errno));
}

void qp_output_file_deinit(struct qp_output_file *file)
{
	if (file->stream && file->temporary)
		unlink(file->temporary);
	g_clear_pointer(&file->stream, fclose);
	g_clear_pointer(&file->path, g_free);
	g_clear_pointer(&file->temporary, g_free);
}

static bool put_in_place(struct qp_output_file *file)
{
	if (!file->temporary) {
		g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fileno(file->stream));
		file->temporary = temporary_name(file->path);
		if (linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0)
			return false;
	}
	/* A network file system may tell of a full disk only now. */
	if (fdatasync(fileno(file->stream)) != 0 || rename(file->temporary, file->path) != 0)
		return false;
	g_clear_pointer(&file->temporary, g_free);
	return true;
}

bool qp_output_file_commit(struct qp_output_file *file, GError **error)
{
	/* A recording may have been made there since the file was opened. */
	if (file->path && !qp_output_file_check(file->path, error))
		return false;
	errno = 0;
	if (fflush(file->stream) == 0 && !ferror(file->stream) &&
	    (!file->path || put_in_place(file)))
		return true;
	return qp_fail(error, "cannot write %s: %s. Make room, or choose a shorter range",
		       file->path ? file->path : "the result",
		       errno ? g_strerror(errno) : "a part of it was refused");
}
