#include "common/trace_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/loops.h"
#include "common/trace_files.h"

/* LTTng adds names of its own, and says nothing when they do not fit. */
#define MAX_PATH 3500
#define RETRY_US 5000
#define DYING_LIMIT_US (G_USEC_PER_SEC / 4)
#define FINISHING_LIMIT_US (30 * G_USEC_PER_SEC)
#define ELSEWHERE "or choose another folder with -o"

struct qp_trace_folder {
	char *path, *old;
	char *displaced;            /* where the recording that has to go waits for the commit */
	const char *displaced_from; /* `path`, `old` or NULL */
	enum qp_trace_content earlier;
	/* It is locked while the folder is written, and names the content unless that is functions.
	 */
	int marker;
	bool made_folder, moved_to_old, committed;
};

static const char *const content_names[] = { "nothing", "threads", "functions" };

const char *qp_trace_content_name(enum qp_trace_content content)
{
	return content_names[content];
}

enum qp_trace_content qp_trace_content_parse(const char *name)
{
	enum qp_trace_content content = QP_HOLDS_NOTHING;
	while (content < QP_HOLDS_FUNCTIONS && g_strcmp0(name, content_names[content]) != 0)
		content++;
	return content;
}

enum place {
	PLACE_ABSENT,
	PLACE_EMPTY,
	PLACE_RECORDING,
	PLACE_FOREIGN,
};

static char *marker_of(const char *path)
{
	return g_build_filename(path, QP_TRACE_MARKER, NULL);
}

static enum place what_is_at(const char *path)
{
	struct stat status;
	if (lstat(path, &status) != 0)
		return PLACE_ABSENT;
	g_autoptr(GDir) folder = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
	g_autofree char *marker = marker_of(path);
	if (folder && g_file_test(marker, G_FILE_TEST_IS_REGULAR))
		return PLACE_RECORDING;
	return folder && !g_dir_read_name(folder) ? PLACE_EMPTY : PLACE_FOREIGN;
}

/* A file that is not ours may be a snapshot that the user has renamed. */
static bool has_events(const struct qp_trace_files *files)
{
	return files->streams->len || files->foreign;
}

static enum qp_trace_content content_of(const char *path)
{
	if (what_is_at(path) != PLACE_RECORDING)
		return QP_HOLDS_NOTHING;
	g_auto(qp_trace_files) files = qp_trace_files_list(path);
	g_autofree char *marker = marker_of(path);
	g_autofree char *name = NULL;
	g_file_get_contents(marker, &name, NULL, NULL);
	return has_events(&files) ? qp_trace_content_parse(name) : QP_HOLDS_NOTHING;
}

/* Leaves the files of the user, and the folders that hold them. */
static void empty_recording(const char *path)
{
	g_auto(qp_trace_files) files = qp_trace_files_list(path);
	QP_FOR_EACH(const char, entry, files.own)
		(void)remove(entry);
	g_autofree char *marker = marker_of(path);
	unlink(marker);
}

static bool remove_recording(const char *path)
{
	empty_recording(path);
	return rmdir(path) == 0 || errno == ENOENT;
}

static bool fail_to_write(const char *path, GError **error)
{
	return qp_fail(error, "cannot write to '%s': %s. Choose another folder with -o.", path,
		       g_strerror(errno));
}

static bool writer_is_alive(int marker)
{
	struct flock lock = { .l_type = F_WRLCK };
	return fcntl(marker, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/*
 * The writer's children inherit its flock(), and not its fcntl() lock. So if only the first is
 * held, the writer was killed and they are finishing its trace, which is worth waiting for.
 */
static bool take_locks(int marker)
{
	int64_t began_us = g_get_monotonic_time();
	while (flock(marker, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		int64_t waited_us = g_get_monotonic_time() - began_us;
		if (waited_us > (writer_is_alive(marker) ? DYING_LIMIT_US : FINISHING_LIMIT_US))
			return false;
		g_usleep(RETRY_US);
	}
	fcntl(marker, F_SETLK, &(struct flock){ .l_type = F_RDLCK });
	return true;
}

/* Another recording that waited too may have moved the folder first. */
static bool is_still_at(int fd, const char *path)
{
	struct stat held, there;
	return fstat(fd, &held) == 0 && lstat(path, &there) == 0 && held.st_ino == there.st_ino;
}

static bool fail_as_busy(const char *path, GError **error)
{
	return qp_fail(error,
		       "another recording is being written to '%s'. Wait for it, " ELSEWHERE ".",
		       path);
}

static bool lock_marker(struct qp_trace_folder *output, int flags, GError **error)
{
	g_autofree char *marker = marker_of(output->path);
	int fd = open(marker, O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0666);
	if (fd < 0 && errno != EEXIST)
		return fail_to_write(output->path, error);
	if (fd < 0 || !take_locks(fd) || !is_still_at(fd, marker)) {
		qp_close(&fd);
		return fail_as_busy(output->path, error);
	}
	qp_close(&output->marker);
	output->marker = fd;
	return true;
}

static bool check_not_written(const char *path, GError **error)
{
	g_autofree char *marker = marker_of(path);
	int fd = open(marker, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	bool is_written = fd >= 0 && writer_is_alive(fd);
	qp_close(&fd);
	return !is_written || fail_as_busy(path, error);
}

static bool check_disposable(const char *path, GError **error)
{
	enum place place = what_is_at(path);
	if (place < PLACE_RECORDING)
		return true;
	g_auto(qp_trace_files) files = { 0 };
	if (place == PLACE_RECORDING)
		files = qp_trace_files_list(path);
	if (place == PLACE_RECORDING && !files.foreign)
		return check_not_written(path, error);
	return qp_fail(error,
		       "qprof did not write '%s', so it does not remove '%s' to make room. Move it "
		       "away, " ELSEWHERE ".",
		       files.foreign ? files.foreign : path, path);
}

/* Of the two earlier recordings the older has to go, unless it holds more. */
static bool set_aside(struct qp_trace_folder *output, GError **error)
{
	if (!lock_marker(output, O_RDONLY, error))
		return false;
	output->earlier = content_of(output->path);
	bool keeps_old = content_of(output->old) > output->earlier;
	const char *going = keeps_old ? output->path : output->old;
	if (!check_disposable(going, error) || !check_disposable(output->displaced, error))
		return false;
	remove_recording(output->displaced);
	if (rename(going, output->displaced) == 0)
		output->displaced_from = going;
	output->moved_to_old = !keeps_old && rename(output->path, output->old) == 0;
	return output->moved_to_old || output->displaced_from == output->path ||
	       qp_fail(error,
		       "cannot move the earlier recording '%s': %s. Remove it, " ELSEWHERE ".",
		       output->path, g_strerror(errno));
}

static bool claim(struct qp_trace_folder *output, GError **error)
{
	if (strlen(output->path) > MAX_PATH)
		return qp_fail(
			error,
			"the folder's whole path is longer than %d bytes. Choose another with -o.",
			MAX_PATH);
	g_autofree char *trace = qp_find_enclosing_trace(output->path);
	if (trace)
		return qp_fail(error,
			       "'%s' is inside the trace '%s'. Choose another folder with -o.",
			       output->path, trace);
	enum place place = what_is_at(output->path);
	if (place == PLACE_FOREIGN)
		return qp_fail(error,
			       "'%s' exists and is not a qprof recording. Move it away, " ELSEWHERE
			       ".",
			       output->path);
	if (place == PLACE_RECORDING && !set_aside(output, error))
		return false;
	if (place != PLACE_EMPTY && g_mkdir_with_parents(output->path, 0777) != 0)
		return fail_to_write(output->path, error);
	if (!lock_marker(output, O_RDWR | O_CREAT | O_EXCL, error))
		return false;
	output->made_folder = place != PLACE_EMPTY;
	return true;
}

static void restore_earlier(const struct qp_trace_folder *output)
{
	if (output->moved_to_old && rename(output->old, output->path) != 0)
		qp_warn("the earlier recording stays in '%s': %s", output->old, g_strerror(errno));
	if (output->displaced_from)
		(void)rename(output->displaced, output->displaced_from);
}

static void release(struct qp_trace_folder *output)
{
	qp_close(&output->marker);
	g_free(output->path);
	g_free(output->old);
	g_free(output->displaced);
	g_free(output);
}

struct qp_trace_folder *qp_trace_folder_create(const char *path, GError **error)
{
	struct qp_trace_folder *output = g_new0(struct qp_trace_folder, 1);
	output->marker = -1;
	output->path = qp_resolve_path(path);
	output->old = g_strconcat(output->path, ".old", NULL);
	output->displaced = g_strconcat(output->path, ".old.removing", NULL);
	if (claim(output, error))
		return output;
	restore_earlier(output);
	release(output);
	return NULL;
}

void qp_trace_folder_destroy(struct qp_trace_folder *output)
{
	if (!output)
		return;
	if (!output->committed) {
		empty_recording(output->path);
		if (output->made_folder)
			rmdir(output->path);
		restore_earlier(output);
	}
	release(output);
}

bool qp_trace_folder_check(const char *path, GError **error)
{
	g_autoptr(qp_trace_folder) trial = qp_trace_folder_create(path, error);
	return trial != NULL;
}

void qp_trace_folder_commit(struct qp_trace_folder *output)
{
	if (!output->committed && output->displaced_from && !remove_recording(output->displaced))
		qp_warn("cannot remove '%s': %s", output->displaced, g_strerror(errno));
	output->committed = true;
}

bool qp_trace_folder_finish(struct qp_trace_folder *output, enum qp_trace_content content,
			    GError **error)
{
	g_auto(qp_trace_files) files = qp_trace_files_list(output->path);
	if (!has_events(&files))
		content = QP_HOLDS_NOTHING;
	/* The earlier one cannot come back to a folder in which the program has left a file. */
	if (content == QP_HOLDS_NOTHING && output->earlier > content && !output->committed &&
	    !files.foreign)
		return qp_fail(error, "nothing was recorded, so '%s' keeps the earlier recording.",
			       output->path);
	if (content != QP_HOLDS_FUNCTIONS && has_events(&files))
		qp_write_text(output->marker, qp_trace_content_name(content));
	qp_trace_folder_commit(output);
	return true;
}

const char *qp_trace_folder_path(const struct qp_trace_folder *output)
{
	return output->path;
}

void qp_trace_folder_print_next_step(const char *folder)
{
	bool plain = g_regex_match_simple("^[\\w./][\\w./-]*$", folder, G_REGEX_RAW, 0);
	g_autofree char *quoted = plain ? g_strdup(folder) : g_shell_quote(folder);
	qp_inform("recorded to %s. Read it with: qprof report %s", quoted, quoted);
}
