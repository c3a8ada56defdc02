#include "analyzer/input/traces/packets.h"

#include <jansson.h>
#include <stdint.h>
#include <string.h>

#include "common/trace_files.h"

#define METADATA_HEADER_SIZE 37
/* CTF 2's metadata is a sequence of JSON texts, each after this byte. */
#define RECORD_SEPARATOR '\x1e'
#define PACKET_ALIGNMENT 4096
#define MAX_PACKET_SIZE (UINT64_C(1) << 30)
#define MAX_TIME (INT64_MAX / 4)

struct metadata_start {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t checksum, content_bits, packet_bits;
};

/* How every packet of LTTng 2.8 and later begins. */
struct packet_start {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t stream_class;
	uint64_t stream;
	uint64_t begin_time, end_time;
	uint64_t content_bits, packet_bits;
};

/* Returns the packet's size, or 0 if it is not whole. */
static size_t unpack_metadata(const char *bytes, size_t left, GString *text)
{
	struct metadata_start start;
	if (left < METADATA_HEADER_SIZE)
		return 0;
	memcpy(&start, bytes, sizeof(start));
	bool swapped = start.magic == GUINT32_SWAP_LE_BE(QP_CTF_METADATA_MAGIC);
	size_t content =
		(swapped ? GUINT32_SWAP_LE_BE(start.content_bits) : start.content_bits) / 8;
	size_t size = (swapped ? GUINT32_SWAP_LE_BE(start.packet_bits) : start.packet_bits) / 8;
	if ((start.magic != QP_CTF_METADATA_MAGIC && !swapped) || content < METADATA_HEADER_SIZE ||
	    content > size)
		return 0;
	g_string_append_len(text, bytes + METADATA_HEADER_SIZE,
			    (gssize)(MIN(content, left) - METADATA_HEADER_SIZE));
	return content <= left ? size : 0;
}

bool qp_metadata_is_ctf2(const struct qp_metadata *metadata)
{
	return metadata->text->str[0] == RECORD_SEPARATOR;
}

/* Returns whether the last JSON text is whole, and else removes it. */
static bool drop_cut_fragment(GString *text)
{
	const char *last = strrchr(text->str, RECORD_SEPARATOR);
	json_t *fragment = json_loads(last + 1, JSON_DECODE_INT_AS_REAL, NULL);
	bool is_whole = fragment != NULL;
	json_decref(fragment);
	if (!is_whole)
		g_string_truncate(text, (gsize)(last - text->str));
	return is_whole;
}

struct qp_metadata qp_metadata_read(const char *folder)
{
	g_autofree char *path = g_build_filename(folder, "metadata", NULL);
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
	const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
	size_t size = bytes ? g_mapped_file_get_length(file) : 0;
	struct qp_metadata metadata = { file != NULL, true, g_string_new(NULL) };
	uint32_t magic = 0;
	if (size >= sizeof(magic))
		memcpy(&magic, bytes, sizeof(magic));
	if (magic != QP_CTF_METADATA_MAGIC && magic != GUINT32_SWAP_LE_BE(QP_CTF_METADATA_MAGIC)) {
		g_string_append_len(metadata.text, bytes, (gssize)size);
		metadata.sound = qp_metadata_is_ctf2(&metadata) ? drop_cut_fragment(metadata.text)
								: size > 0;
		return metadata;
	}
	for (size_t offset = 0; metadata.sound && offset < size;) {
		size_t packet_size = unpack_metadata(bytes + offset, size - offset, metadata.text);
		metadata.sound = packet_size > 0;
		offset += packet_size;
	}
	return metadata;
}

bool qp_metadata_has_known_packets(const struct qp_metadata *metadata)
{
	const char *text = metadata->text->str;
	bool little = G_BYTE_ORDER == G_LITTLE_ENDIAN;
	if (qp_metadata_is_ctf2(metadata))
		return g_str_has_prefix(strstr(text, "\"byte-order\"") ?: "",
					little ? "\"byte-order\": \"little"
					       : "\"byte-order\": \"big") &&
		       strstr(text, "\"stream_instance_id\"") && strstr(text, "\"packet_size\"");
	return strstr(text, little ? "byte_order = le" : "byte_order = be") &&
	       strstr(text, "uint64_t stream_instance_id;") &&
	       strstr(text, "uint64_t packet_size;");
}

static bool is_sound(const struct packet_start *start, const struct packet_start *previous)
{
	size_t identity_size = offsetof(struct packet_start, begin_time);
	if (previous->magic && (memcmp(start, previous, identity_size) != 0 ||
				start->begin_time < previous->begin_time))
		return false;
	return start->magic == QP_CTF_STREAM_MAGIC && start->packet_bits % 8 == 0 &&
	       start->content_bits >= 8 * sizeof(*start) &&
	       start->content_bits <= start->packet_bits &&
	       start->packet_bits / 8 <= MAX_PACKET_SIZE && start->begin_time <= MAX_TIME &&
	       start->end_time <= MAX_TIME;
}

GArray *qp_find_packets(const char *bytes, size_t size, bool *sound)
{
	GArray *packets = g_array_new(FALSE, FALSE, sizeof(struct qp_packet));
	struct packet_start previous = { 0 };
	size_t offset = 0;
	*sound = true;
	while (offset < size) {
		struct packet_start start = { 0 };
		if (size - offset >= sizeof(start))
			memcpy(&start, bytes + offset, sizeof(start));
		struct qp_packet packet = { offset, PACKET_ALIGNMENT };
		if (is_sound(&start, &previous)) {
			packet.size = start.packet_bits / 8;
			g_array_append_val(packets, packet);
			previous = start;
		} else {
			*sound = false;
		}
		offset += packet.size;
	}
	*sound &= offset == size;
	return packets;
}

size_t qp_packet_content_size(const char *bytes)
{
	struct packet_start start;
	memcpy(&start, bytes, sizeof(start));
	return (start.content_bits + 7) / 8;
}

void qp_packet_set_size(char *bytes, size_t size)
{
	struct packet_start start;
	memcpy(&start, bytes, sizeof(start));
	start.content_bits = start.packet_bits = 8 * size;
	memcpy(bytes, &start, sizeof(start));
}

void qp_write_packet(const char *bytes, size_t present, FILE *file)
{
	struct packet_start start;
	memcpy(&start, bytes, sizeof(start));
	/* No event ends on an odd bit, so the one at the cut is seen to overrun the content. */
	if (8 * present < start.content_bits)
		start.content_bits = 8 * present + 1;
	fwrite(&start, sizeof(start), 1, file);
	fwrite(bytes + sizeof(start), 1, present - sizeof(start), file);
	for (; present < start.packet_bits / 8; present++)
		putc_unlocked(0, file);
}
