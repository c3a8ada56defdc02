#include "analyzer/input/skeleton.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "analyzer/input/traces/discovery.h"
#include "analyzer/input/traces/packets.h"
#include "common/containers.h"
#include "common/files.h"
#include "common/loops.h"

/* Packed bytes are printable, so none begins like a reference. */
#define REFERENCE_MARK '\x01'
/* The mark, the file and the offset take 27 bytes, and this makes whole words of them. */
#define LENGTH_DIGITS 13
#define MIN_BATCH_SIZE 256
#define MAX_PACKET_SIZE (64 << 20)
/* A batch's size, flags and checksum come just before its bytes, and the flags end in a zero. */
#define SIZE_DISTANCE 12
#define CHECKSUM_SIZE 4
#define FIELD_ALIGNMENT 8

struct qp_skeleton {
	char *folder;
	GPtrArray *paths;
	GArray *files; /* a descriptor of each stream that is referred to */
};

/* Where the bytes of a batch begin in this run without a zero, or NULL if it holds none. */
static const char *find_batch(const char *run, const char *end)
{
	if (end - run < MIN_BATCH_SIZE)
		return NULL;
	for (const char *begin = run; begin <= run + CHECKSUM_SIZE; begin++) {
		uint32_t size;
		memcpy(&size, begin - SIZE_DISTANCE, sizeof(size));
		if (size == end - begin)
			return begin;
	}
	return NULL;
}

/* Whole words are removed, so that every later field stays aligned. */
static void hollow_packet(const char *bytes, guint file, size_t offset, size_t size, GString *out)
{
	const char *end = bytes + MIN(size, qp_packet_content_size(bytes));
	const char *copied = bytes;
	g_string_truncate(out, 0);
	for (const char *run = bytes + SIZE_DISTANCE, *zero;
	     run < end && (zero = memchr(run, 0, (size_t)(end - run))); run = zero + 1) {
		const char *batch = find_batch(run, zero);
		if (!batch)
			continue;
		size_t length = (size_t)(zero - batch);
		g_string_append_len(out, copied, batch - copied);
		g_string_append_printf(out, "%c%8x %16zx %*zx", REFERENCE_MARK, file,
				       offset + (size_t)(batch - bytes),
				       (int)(LENGTH_DIGITS + length % FIELD_ALIGNMENT), length);
		copied = zero;
	}
	g_string_append_len(out, copied, end - copied);
	qp_packet_set_size(out->str, out->len);
}

/* Gives up once the copy is over a quarter of the stream. */
static bool write_stream(int fd, guint file, FILE *out)
{
	g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	size_t size = mapped ? g_mapped_file_get_length(mapped) : 0, written = 0;
	bool sound = size > 0;
	g_autoptr(GArray) packets =
		sound ? qp_find_packets(g_mapped_file_get_contents(mapped), size, &sound) : NULL;
	g_autoptr(GString) original = g_string_new(NULL);
	g_autoptr(GString) hollow = g_string_new(NULL);
	for (guint i = 0; sound && i < packets->len; i++) {
		struct qp_packet packet = g_array_index(packets, struct qp_packet, i);
		if (packet.size > MAX_PACKET_SIZE)
			return false;
		g_string_set_size(original, packet.size);
		if (pread(fd, original->str, packet.size, (off_t)packet.offset) !=
		    (ssize_t)packet.size)
			return false;
		hollow_packet(original->str, file, packet.offset, packet.size, hollow);
		written += hollow->len;
		sound = written <= size / 4 && fwrite(hollow->str, hollow->len, 1, out) == 1;
	}
	return sound;
}

static bool hollow_stream(struct qp_skeleton *skeleton, const char *path, const char *copy)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	FILE *out = fd >= 0 ? fopen(copy, "we") : NULL;
	bool written = out && write_stream(fd, skeleton->files->len, out);
	if (out && fclose(out) == 0 && written) {
		g_array_append_val(skeleton->files, fd);
		return true;
	}
	g_unlink(copy);
	if (fd >= 0)
		close(fd);
	return false;
}

static bool has_batches(const char *folder)
{
	struct qp_metadata metadata = qp_metadata_read(folder);
	bool found = qp_metadata_has_known_packets(&metadata) &&
		     strstr(metadata.text->str, "qprof_packed:batch");
	g_string_free(metadata.text, TRUE);
	return found;
}

/* What is not hollowed is linked. LTTng's index would have the wrong offsets, and is optional. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the trace's folders, since links are refused
static bool copy_tree(struct qp_skeleton *skeleton, const char *path, const char *copy,
		      bool may_have_batches)
{
	if (!g_file_test(path, G_FILE_TEST_IS_DIR))
		return (may_have_batches && hollow_stream(skeleton, path, copy)) ||
		       symlink(path, copy) == 0;
	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
		return false;
	if (may_have_batches && g_str_has_suffix(path, "/index"))
		return true;
	g_autoptr(GPtrArray) entries = qp_list_folder(path, NULL);
	bool is_copied = g_mkdir(copy, 0700) == 0;
	bool is_packed = has_batches(path);
	QP_FOR_EACH(const char, entry, entries) {
		g_autofree char *target = g_strconcat(copy, strrchr(entry, '/'), NULL);
		is_copied = is_copied && copy_tree(skeleton, entry, target, is_packed);
	}
	return is_copied;
}

struct qp_skeleton *qp_skeleton_create(const char *const *paths)
{
	struct qp_skeleton *skeleton = g_new(struct qp_skeleton, 1);
	*skeleton = (struct qp_skeleton){ g_dir_make_tmp("qprof-skeleton-XXXXXX", NULL),
					  g_ptr_array_new_null_terminated(1, g_free, TRUE),
					  g_array_new(FALSE, FALSE, sizeof(int)) };
	bool is_copied = skeleton->folder;
	for (; is_copied && *paths; paths++) {
		g_autofree char *path = realpath(*paths, NULL);
		char *copy = g_strdup_printf("%s/%u", skeleton->folder, skeleton->paths->len);
		g_ptr_array_add(skeleton->paths, copy);
		is_copied = path && g_file_test(path, G_FILE_TEST_IS_DIR) &&
			    copy_tree(skeleton, path, copy, false);
	}
	if (!is_copied || !skeleton->files->len)
		g_clear_pointer(&skeleton, qp_skeleton_destroy);
	return skeleton;
}

void qp_skeleton_destroy(struct qp_skeleton *skeleton)
{
	if (!skeleton)
		return;
	if (skeleton->folder)
		qp_remove_tree(skeleton->folder);
	QP_FOR_EACH_VALUE(const int, fd, skeleton->files)
		close(*fd);
	g_array_unref(skeleton->files);
	g_ptr_array_unref(skeleton->paths);
	g_free(skeleton->folder);
	g_free(skeleton);
}

const char *const *qp_skeleton_borrow_paths(const struct qp_skeleton *skeleton)
{
	return (const char *const *)skeleton->paths->pdata;
}

char *qp_skeleton_fetch(const struct qp_skeleton *skeleton, const char *data, size_t *size)
{
	if (data[0] != REFERENCE_MARK)
		return NULL;
	char *rest = NULL;
	uint64_t file = g_ascii_strtoull(data + 1, &rest, 16);
	uint64_t offset = g_ascii_strtoull(rest, &rest, 16);
	uint64_t length = g_ascii_strtoull(rest, NULL, 16);
	if (file >= skeleton->files->len || length > MAX_PACKET_SIZE)
		return NULL;
	char *bytes = g_malloc0(length + 1);
	ssize_t count =
		pread(g_array_index(skeleton->files, int, file), bytes, length, (off_t)offset);
	*size = (size_t)MAX(count, 0);
	return bytes;
}
