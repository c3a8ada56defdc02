/* Just enough of LTTng's packet framing to tell where a file is damaged, and to shorten a packet.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct qp_packet {
	size_t offset, size; /* the last may reach past the end of the file */
};

struct qp_metadata {
	bool readable, sound;
	GString *text; /* of its sound packets */
};

/* The caller frees the text. */
struct qp_metadata qp_metadata_read(const char *folder);
bool qp_metadata_is_ctf2(const struct qp_metadata *metadata);
/* Whether qp_find_packets() knows the layout of the trace's streams. */
bool qp_metadata_has_known_packets(const struct qp_metadata *metadata);

/* Of struct qp_packet. `sound` tells whether they are the whole file. */
GArray *qp_find_packets(const char *bytes, size_t size, bool *sound);

/* For one of those in memory: the bytes before its padding, and a new size with no padding. */
size_t qp_packet_content_size(const char *bytes);
void qp_packet_set_size(char *bytes, size_t size);

/* Writes one of those. If it is not all `present`, babeltrace2 will fail just after the cut. */
void qp_write_packet(const char *bytes, size_t present, FILE *file);
