#include "analyzer/traces/salvage.h"

#include <glib/gstdio.h>
#include <string.h>

#include "analyzer/traces/discovery.h"
#include "common/loops.h"

#define MAGIC 0xc1fc1fc1
#define PACKET_ALIGNMENT 4096
#define MAX_PACKET_SIZE (UINT64_C(1) << 30)

/* How every packet of LTTng 2.8 and later begins. */
struct packet_start {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t stream_class;
	uint64_t stream;
	uint64_t begin_time, end_time;
	uint64_t content_bits, packet_bits;
};

struct packet {
	size_t offset, size;
};

/* 0 if no sound packet begins here. */
static size_t packet_size_at(const char *bytes, size_t left, uint64_t *earliest_time)
{
	struct packet_start start;
	if (left < sizeof(start))
		return 0;
	memcpy(&start, bytes, sizeof(start));
	if (start.magic != MAGIC || start.packet_bits % 8 ||
	    start.content_bits > start.packet_bits || start.content_bits < 8 * sizeof(start) ||
	    start.packet_bits / 8 > MAX_PACKET_SIZE || start.begin_time < *earliest_time ||
	    start.begin_time > INT64_MAX / 4 || start.end_time > INT64_MAX / 4)
		return 0;
	*earliest_time = start.begin_time;
	return start.packet_bits / 8;
}

static GArray *find_packets(const char *bytes, size_t size, bool *sound)
{
	GArray *packets = g_array_new(FALSE, FALSE, sizeof(struct packet));
	uint64_t earliest_time = 0;
	size_t offset = 0;
	*sound = true;
	while (offset < size) {
		struct packet packet = { offset, packet_size_at(bytes + offset, size - offset,
								&earliest_time) };
		if (packet.size)
			g_array_append_val(packets, packet);
		else
			*sound = false;
		offset += packet.size ? packet.size : PACKET_ALIGNMENT;
	}
	*sound &= offset == size;
	return packets;
}

/* A packet that was cut is filled up with bytes that name no event, so reading ends there. */
static bool write_packets(const char *path, const char *bytes, size_t size, const GArray *packets)
{
	FILE *file = fopen(path, "we");
	if (!file)
		return false;
	for (guint i = 0; i < packets->len; i++) {
		struct packet packet = g_array_index(packets, struct packet, i);
		size_t present = MIN(packet.size, size - packet.offset);
		fwrite(bytes + packet.offset, 1, present, file);
		for (; present < packet.size; present++)
			putc_unlocked(0xff, file);
	}
	bool failed = ferror(file);
	return fclose(file) == 0 && !failed;
}

static void salvage_file(const char *path, const char *copy, GPtrArray *findings)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *target = g_build_filename(copy, name, NULL);
	if (name[0] == '.' || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return;
	g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, NULL);
	const char *bytes = mapped ? g_mapped_file_get_contents(mapped) : NULL;
	size_t size = bytes ? g_mapped_file_get_length(mapped) : 0;
	bool sound = true;
	g_autoptr(GArray) packets = find_packets(bytes, size, &sound);
	if (mapped && (sound || strcmp(name, "metadata") == 0) && symlink(path, target) == 0)
		return;
	bool saved = packets->len && write_packets(target, bytes, size, packets);
	if (!saved)
		g_unlink(target);
	g_ptr_array_add(findings,
			g_strdup_printf("%s is %s; %s", path,
					mapped ? "truncated or corrupt" : "unreadable",
					saved ? "its sound part was read" : "it is left out"));
}

char *qp_salvage_trace(const char *folder, GPtrArray *findings, GError **error)
{
	char *copy = g_dir_make_tmp("qprof-salvage-XXXXXX", error);
	if (!copy)
		return NULL;
	g_autoptr(GPtrArray) paths = qp_list_folder(folder, NULL);
	QP_FOR_EACH(const char, path, paths)
		salvage_file(path, copy, findings);
	return copy;
}

void qp_salvage_remove(void *copy)
{
	g_autoptr(GPtrArray) paths = qp_list_folder(copy, NULL);
	QP_FOR_EACH(const char, path, paths)
		g_unlink(path);
	g_rmdir(copy);
	g_free(copy);
}
