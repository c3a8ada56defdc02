#include "analyzer/viewer/index/store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A small index never leaves this buffer, and so needs no folder to write to. */
#define BUFFER_SIZE (16 << 20)

struct qp_store {
	GByteArray *buffer;
	uint64_t written;
	int fd, failure;
};

/* Not /tmp, which is often memory. */
static const char *folder(void)
{
	const char *chosen = g_getenv("TMPDIR");
	return chosen && *chosen ? chosen : "/var/tmp";
}

struct qp_store *qp_store_create(void)
{
	struct qp_store *store = g_new(struct qp_store, 1);
	*store = (struct qp_store){ .buffer = g_byte_array_new(), .fd = -1 };
	return store;
}

void qp_store_destroy(struct qp_store *store)
{
	if (store->fd >= 0)
		close(store->fd);
	g_byte_array_unref(store->buffer);
	g_free(store);
}

static bool write_buffer(struct qp_store *store)
{
	if (store->fd < 0) {
		g_autofree char *path = g_build_filename(folder(), "qprof-index-XXXXXX", NULL);
		store->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
		if (store->fd < 0)
			return false;
		unlink(path);
	}
	for (size_t done = 0; done < store->buffer->len;) {
		ssize_t count =
			write(store->fd, store->buffer->data + done, store->buffer->len - done);
		if (count < 0 && errno != EINTR)
			return false;
		done += (size_t)MAX(count, 0);
	}
	return true;
}

uint64_t qp_store_append(struct qp_store *store, const void *bytes, size_t size)
{
	if (store->buffer->len + size > BUFFER_SIZE) {
		if (!store->failure && !write_buffer(store))
			store->failure = errno;
		store->written += store->buffer->len;
		g_byte_array_set_size(store->buffer, 0);
	}
	uint64_t offset = store->written + store->buffer->len;
	g_byte_array_append(store->buffer, bytes, (guint)size);
	return offset;
}

bool qp_store_check(const struct qp_store *store, GError **error)
{
	return !store->failure ||
	       qp_fail(error,
		       "cannot write the viewer's index in %s: %s. Set TMPDIR to a folder with "
		       "room, or narrow the range with --begin and --end",
		       folder(), g_strerror(store->failure));
}

bool qp_store_read(const struct qp_store *store, uint64_t offset, void *bytes, size_t size)
{
	if (offset < store->written)
		return pread(store->fd, bytes, size, (off_t)offset) == (ssize_t)size;
	memcpy(bytes, store->buffer->data + (offset - store->written), size);
	return true;
}
