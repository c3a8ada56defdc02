#include "analyzer/input/traces/gmon_file.h"

#include <string.h>

#include "common/duration.h"

struct input {
	const uint8_t *at;
	size_t left;
};

/* With no `into`, skips the bytes. */
static bool take(struct input *input, void *into, uint64_t size)
{
	if (size > input->left)
		return false;
	if (into)
		memcpy(into, input->at, size);
	input->at += size;
	input->left -= size;
	return true;
}

/* A bin that straddles two functions goes to the one at its middle. */
static bool read_histogram(struct qp_gmon_file *file, struct input *input)
{
	struct qp_gmon_histogram histogram;
	if (!take(input, &histogram, sizeof(histogram)) || !histogram.rate ||
	    histogram.high < histogram.low || histogram.bins > input->left / sizeof(uint16_t) ||
	    strncmp(histogram.unit, "seconds", sizeof(histogram.unit)) != 0)
		return false;
	uint64_t range = QP_GMON_OFFSET(histogram.high - histogram.low);
	for (uint32_t bin = 0; bin < histogram.bins; bin++) {
		uint16_t samples = 0;
		take(input, &samples, sizeof(samples));
		double middle = (double)range * (bin + 0.5) / histogram.bins;
		struct qp_gmon_count count = { .to = histogram.low + (uint64_t)middle,
					       .samples = samples,
					       .ns = samples * QP_SECOND / histogram.rate };
		if (samples)
			g_array_append_val(file->counts, count);
	}
	return true;
}

static bool read_record(struct qp_gmon_file *file, struct input *input, GByteArray *notes)
{
	uint8_t tag = 0;
	take(input, &tag, sizeof(tag));
	if (tag == QP_GMON_HISTOGRAM)
		return read_histogram(file, input);
	uint32_t blocks;
	if (tag == QP_GMON_BLOCK_COUNTS)
		return take(input, &blocks, sizeof(blocks)) &&
		       take(input, NULL, 2 * sizeof(uint64_t) * blocks);
	struct qp_gmon_arc arc;
	if (tag != QP_GMON_ARC || !take(input, &arc, sizeof(arc)))
		return false;
	if (arc.from == QP_GMON_NOTE_ADDRESS)
		g_byte_array_append(notes, input->at - QP_GMON_NOTE_BYTES, QP_GMON_NOTE_BYTES);
	else
		g_array_append_val(file->counts, ((struct qp_gmon_count){ arc.from, arc.to,
									  .calls = arc.calls }));
	return true;
}

static void use_note(struct qp_gmon_file *file, const struct qp_gmon_note *note, const char *text)
{
	const uint64_t *values = note->values;
	const char *space = strchr(text, ' ');
	if (note->kind == QP_GMON_NOTE_PROCESS && !file->program) {
		file->program = g_strdup(text);
		file->pid = (int32_t)MIN(values[0], INT32_MAX);
		file->duration_ns = MIN(values[1], INT64_MAX);
		file->state = MIN(values[2], QP_UNKNOWN);
	} else if (note->kind == QP_GMON_NOTE_MODULE && space) {
		struct qp_gmon_module module = { values[0], values[1], values[2],
						 g_strndup(text, (gsize)(space - text)),
						 g_strdup(space + 1) };
		g_array_append_val(file->modules, module);
	} else if (note->kind == QP_GMON_NOTE_OUTSIDE) {
		file->outside = values[0];
	} else if (note->kind == QP_GMON_NOTE_LOST) {
		file->lost = values[0];
	} else if (note->kind == QP_GMON_NOTE_EARLY) {
		file->is_early = true;
	}
}

static void read_notes(struct qp_gmon_file *file, const GByteArray *notes)
{
	struct input input = { notes->data, notes->len };
	struct qp_gmon_note note;
	while (take(&input, &note, sizeof(note)) && note.text_size <= input.left) {
		g_autofree char *text = g_strndup((const char *)input.at, note.text_size);
		use_note(file, &note, text);
		take(&input, NULL, note.text_size);
		take(&input, NULL, input.left % QP_GMON_NOTE_BYTES);
	}
}

static void clear_module(gpointer data)
{
	struct qp_gmon_module *module = data;
	g_free(module->build_id);
	g_free(module->path);
}

bool qp_gmon_file_parse(struct qp_gmon_file *file, const uint8_t *bytes, size_t size,
			GError **error)
{
	*file = (struct qp_gmon_file){ g_array_new(FALSE, FALSE, sizeof(struct qp_gmon_count)),
				       .modules = g_array_new(FALSE, FALSE,
							      sizeof(struct qp_gmon_module)) };
	g_array_set_clear_func(file->modules, clear_module);
	struct input input = { bytes, size };
	struct qp_gmon_header header;
	if (!take(&input, &header, sizeof(header)))
		return qp_fail(error, "it is cut short: run the program again");
	if (header.version != QP_GMON_VERSION)
		return qp_fail(error, "it is of another version or byte order: read it with gprof");
	if (strncmp(header.signature, QP_GMON_SIGNATURE, sizeof(header.signature)) == 0 &&
	    header.notes_version > QP_GMON_NOTES_VERSION)
		return qp_fail(error, "a newer qprof wrote it: upgrade, or read it with gprof");
	g_autoptr(GByteArray) notes = g_byte_array_new();
	while (input.left && !file->is_cut)
		file->is_cut = !read_record(file, &input, notes);
	read_notes(file, notes);
	return file->counts->len ||
	       qp_fail(error, "%s",
		       file->is_cut ? "it is damaged, or of a 32-bit program: read it with gprof"
				    : "it has no calls and no samples: build the program with -pg");
}

void qp_gmon_file_clear(struct qp_gmon_file *file)
{
	g_clear_pointer(&file->counts, g_array_unref);
	g_clear_pointer(&file->modules, g_array_unref);
	g_clear_pointer(&file->program, g_free);
}
