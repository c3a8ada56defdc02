/*
 * The program's own events do not pass through the recorder. But a trace's metadata describes just
 * those that a rule matched, so it shows which --event is mistyped.
 */
#include <string.h>

#include "common/loops.h"
#include "common/trace_files.h"
#include "runtime/recorder/recording/recording.h"

struct __attribute__((packed)) metadata_header {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t checksum, content_bits, packet_bits;
	uint8_t schemes_and_version[5];
};

static void append_metadata(GString *text, const char *path)
{
	g_autofree char *bytes = NULL;
	gsize size = 0;
	g_file_get_contents(path, &bytes, &size, NULL);
	struct metadata_header header;
	for (gsize at = 0; at + sizeof(header) <= size; at += header.packet_bits / 8) {
		memcpy(&header, bytes + at, sizeof(header));
		gsize content = header.content_bits / 8;
		if (header.magic != QP_CTF_METADATA_MAGIC || content < sizeof(header) ||
		    header.content_bits > header.packet_bits || content > size - at)
			return;
		g_string_append_len(text, bytes + at + sizeof(header),
				    (gssize)(content - sizeof(header)));
	}
}

static bool describes(const char *metadata, const char *pattern)
{
	g_autoptr(GRegex) event =
		g_regex_new("name = \"((?!qprof[:_])\\w+:\\w+)\";", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	for (g_regex_match(event, metadata, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *name = g_match_info_fetch(match, 1);
		if (g_pattern_match_simple(pattern, name))
			return true;
	}
	return false;
}

void qp_recording_warn_of_missing_events(const struct qp_recording *recording)
{
	if (!recording->options->events || !recording->output || recording->failed)
		return;
	g_auto(qp_trace_files) files = qp_trace_files_list(qp_trace_folder_path(recording->output));
	g_autoptr(GString) metadata = g_string_new(NULL);
	QP_FOR_EACH(const char, path, files.own)
		if (g_str_has_suffix(path, "/metadata"))
			append_metadata(metadata, path);
	for (char **pattern = recording->options->events; *pattern; pattern++)
		if (!describes(metadata->str, *pattern))
			qp_warn("--event '%s' matches no tracepoint of the program. While that "
				"runs "
				"by itself, `lttng list --userspace` shows those that it has.",
				*pattern);
}
