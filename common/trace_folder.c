#include "common/trace_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"

/* An empty file that tells our folders from all others, locked while they are written. */
#define MARKER ".qprof-recording"
/* LTTng adds names of its own, and says nothing when they do not fit. */
#define MAX_PATH 3500
#define RETRY_US 5000
#define DYING_LIMIT_US (G_USEC_PER_SEC / 4)
#define FINISHING_LIMIT_US (30 * G_USEC_PER_SEC)
#define ELSEWHERE "or choose another folder with -o"

struct qp_trace_folder {
	char *path, *old, *oldest;
	int marker;
	bool made_folder, moved_path, moved_old, committed;
};

enum content {
	CONTENT_ABSENT,
	CONTENT_EMPTY,
	CONTENT_RECORDING,
	CONTENT_RECORDING_AND_MORE,
	CONTENT_FOREIGN,
};

static bool is_our_entry(const char *name)
{
	static const char *const names[] = { MARKER, "ust", "kernel", QP_TRACE_FOLDER_RELAYED,
					     NULL };
	return g_strv_contains(names, name) || g_pattern_match_simple("snapshot-*-*-*", name);
}

static enum content content_of(const char *path)
{
	struct stat status;
	if (lstat(path, &status) != 0)
		return CONTENT_ABSENT;
	g_autoptr(GDir) folder = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
	if (!folder)
		return CONTENT_FOREIGN;

	bool empty = true, marked = false, more = false;
	for (const char *name; (name = g_dir_read_name(folder));) {
		empty = false;
		marked |= g_str_equal(name, MARKER);
		more |= !is_our_entry(name);
	}
	if (!marked)
		return empty ? CONTENT_EMPTY : CONTENT_FOREIGN;
	return more ? CONTENT_RECORDING_AND_MORE : CONTENT_RECORDING;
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

static bool lock_marker(struct qp_trace_folder *output, int flags, GError **error)
{
	g_autofree char *marker = g_build_filename(output->path, MARKER, NULL);
	int fd = open(marker, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0666);
	if (fd < 0 && errno != EEXIST)
		return fail_to_write(output->path, error);
	if (fd < 0 || !take_locks(fd) || !is_still_at(fd, marker)) {
		qp_close(&fd);
		return qp_fail(error,
			       "another recording is being written to '%s'. Wait for it, " ELSEWHERE
			       ".",
			       output->path);
	}
	qp_close(&output->marker);
	output->marker = fd;
	return true;
}

static bool check_disposable(const char *path, GError **error)
{
	if (content_of(path) <= CONTENT_RECORDING)
		return true;
	return qp_fail(error,
		       "'%s' holds files that qprof did not write, so the earlier recording cannot "
		       "be kept there. Move it away, " ELSEWHERE ".",
		       path);
}

static bool set_aside(struct qp_trace_folder *output, GError **error)
{
	if (!lock_marker(output, 0, error) || !check_disposable(output->old, error) ||
	    !check_disposable(output->oldest, error))
		return false;
	qp_remove_tree(output->oldest);
	output->moved_old = rename(output->old, output->oldest) == 0;
	output->moved_path = rename(output->path, output->old) == 0;
	return output->moved_path ||
	       qp_fail(error,
		       "cannot keep the earlier recording as '%s': %s. Remove it, " ELSEWHERE ".",
		       output->old, g_strerror(errno));
}

static bool claim(struct qp_trace_folder *output, GError **error)
{
	if (strlen(output->path) > MAX_PATH)
		return qp_fail(
			error,
			"the folder's whole path is longer than %d bytes. Choose another with -o.",
			MAX_PATH);
	enum content content = content_of(output->path);
	if (content == CONTENT_FOREIGN)
		return qp_fail(error,
			       "'%s' exists and is not a qprof recording. Move it away, " ELSEWHERE
			       ".",
			       output->path);
	if (content >= CONTENT_RECORDING && !set_aside(output, error))
		return false;
	if (content != CONTENT_EMPTY && g_mkdir_with_parents(output->path, 0777) != 0)
		return fail_to_write(output->path, error);
	if (!lock_marker(output, O_CREAT | O_EXCL, error))
		return false;
	output->made_folder = content != CONTENT_EMPTY;
	return true;
}

static void restore_earlier(const struct qp_trace_folder *output)
{
	if (output->moved_path)
		(void)rename(output->old, output->path);
	if (output->moved_old)
		(void)rename(output->oldest, output->old);
}

static void release(struct qp_trace_folder *output)
{
	qp_close(&output->marker);
	g_free(output->path);
	g_free(output->old);
	g_free(output->oldest);
	g_free(output);
}

struct qp_trace_folder *qp_trace_folder_create(const char *path, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	struct qp_trace_folder *output = g_new0(struct qp_trace_folder, 1);
	output->marker = -1;
	output->path = g_canonicalize_filename(real ? real : path, NULL);
	output->old = g_strconcat(output->path, ".old", NULL);
	output->oldest = g_strconcat(output->path, ".old.removing", NULL);
	if (claim(output, error))
		return output;
	restore_earlier(output);
	release(output);
	return NULL;
}

static void remove_our_entries(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *entry = g_build_filename(path, name, NULL);
		if (is_our_entry(name))
			qp_remove_tree(entry);
	}
}

void qp_trace_folder_destroy(struct qp_trace_folder *output)
{
	if (!output)
		return;
	if (!output->committed) {
		remove_our_entries(output->path);
		if (output->made_folder)
			rmdir(output->path);
		restore_earlier(output);
	}
	release(output);
}

void qp_trace_folder_commit(struct qp_trace_folder *output)
{
	output->committed = true;
	if (output->moved_old && !qp_remove_tree(output->oldest))
		qp_warn("cannot remove '%s': %s", output->oldest, g_strerror(errno));
}

const char *qp_trace_folder_path(const struct qp_trace_folder *output)
{
	return output->path;
}

void qp_trace_folder_tell_next_step(const char *folder)
{
	bool plain = g_regex_match_simple("^[\\w./][\\w./-]*$", folder, G_REGEX_RAW, 0);
	g_autofree char *quoted = plain ? g_strdup(folder) : g_shell_quote(folder);
	qp_inform("recorded to %s. Read it with: qprof report %s", quoted, quoted);
}
