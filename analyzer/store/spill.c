#include "analyzer/store/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_SIZE (4 << 20)
/* Where the file cannot be written, the buffer may grow this far, so a small store needs none. */
#define LARGEST_BUFFER (16 << 20)

struct qp_spill {
	GByteArray *buffer;
	size_t limit;
	uint64_t written;
	int fd, failure;
};

/* Not /tmp, which is often memory. */
static const char *folder(void)
{
	const char *chosen = g_getenv("TMPDIR");
	return chosen && *chosen ? chosen : "/var/tmp";
}

struct qp_spill *qp_spill_create(void)
{
	struct qp_spill *spill = g_new(struct qp_spill, 1);
	*spill = (struct qp_spill){ .buffer = g_byte_array_new(), .limit = BUFFER_SIZE, .fd = -1 };
	return spill;
}

void qp_spill_destroy(struct qp_spill *spill)
{
	if (spill->fd >= 0)
		close(spill->fd);
	g_byte_array_unref(spill->buffer);
	g_free(spill);
}

static bool write_buffer(struct qp_spill *spill)
{
	if (spill->fd < 0) {
		g_autofree char *path = g_build_filename(folder(), "qprof-store-XXXXXX", NULL);
		spill->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
		if (spill->fd < 0)
			return false;
		unlink(path);
	}
	for (size_t done = 0; done < spill->buffer->len;) {
		ssize_t count = pwrite(spill->fd, spill->buffer->data + done,
				       spill->buffer->len - done, (off_t)(spill->written + done));
		if (count < 0 && errno != EINTR)
			return false;
		done += (size_t)MAX(count, 0);
	}
	return true;
}

static void make_room(struct qp_spill *spill)
{
	if (!spill->failure && !write_buffer(spill)) {
		if (spill->limit < LARGEST_BUFFER) {
			spill->limit = LARGEST_BUFFER;
			return;
		}
		spill->failure = errno;
	}
	spill->written += spill->buffer->len;
	g_byte_array_set_size(spill->buffer, 0);
}

uint64_t qp_spill_append(struct qp_spill *spill, const void *bytes, size_t size)
{
	if (spill->buffer->len + size > spill->limit)
		make_room(spill);
	uint64_t offset = spill->written + spill->buffer->len;
	g_byte_array_append(spill->buffer, bytes, (guint)size);
	return offset;
}

bool qp_spill_check(const struct qp_spill *spill, GError **error)
{
	return !spill->failure ||
	       qp_fail(error,
		       "cannot write the trace's index in %s: %s. Set TMPDIR to a folder with "
		       "room, or narrow the range with --begin and --end",
		       folder(), g_strerror(spill->failure));
}

bool qp_spill_read(const struct qp_spill *spill, uint64_t offset, void *bytes, size_t size)
{
	if (offset < spill->written)
		return pread(spill->fd, bytes, size, (off_t)offset) == (ssize_t)size;
	memcpy(bytes, spill->buffer->data + (offset - spill->written), size);
	return true;
}
