#include "tracepoints/gmon/writer.h"

#include <string.h>

/* The finest that gprof resolves. */
#define BIN_BYTES 2

static void write_record(const struct qp_gmon_writer *writer, uint8_t tag, const void *record,
			 size_t size)
{
	writer->write(writer->data, &tag, sizeof(tag));
	writer->write(writer->data, record, size);
}

static void write_bin(const struct qp_gmon_writer *writer, uint64_t address, uint16_t samples)
{
	uint64_t low = address - address % BIN_BYTES;
	struct qp_gmon_histogram histogram = {
		low, low + BIN_BYTES, 1, writer->rate, "seconds", 's'
	};
	write_record(writer, QP_GMON_HISTOGRAM, &histogram, sizeof(histogram));
	writer->write(writer->data, &samples, sizeof(samples));
}

void qp_gmon_begin(const struct qp_gmon_writer *writer)
{
	struct qp_gmon_header header = { .version = QP_GMON_VERSION,
					 .signature = QP_GMON_SIGNATURE,
					 .notes_version = QP_GMON_NOTES_VERSION };
	memcpy(header.magic, QP_GMON_MAGIC, sizeof(header.magic));
	writer->write(writer->data, &header, sizeof(header));
	/* gprof refuses a file with no histogram. */
	write_bin(writer, 0, 0);
	qp_gmon_add_note(
		writer,
		(struct qp_gmon_note){ QP_GMON_NOTE_OUTSIDE, .values = { writer->outside } }, "");
}

void qp_gmon_add_note(const struct qp_gmon_writer *writer, struct qp_gmon_note note,
		      const char *text)
{
	note.text_size = (uint32_t)strlen(text);
	size_t size = sizeof(note) + note.text_size;
	for (size_t at = 0; at < size;) {
		struct qp_gmon_arc arc = { .from = QP_GMON_NOTE_ADDRESS };
		char *bytes = (char *)&arc + sizeof(arc.from);
		for (size_t i = 0; i < QP_GMON_NOTE_BYTES && at < size; i++, at++)
			bytes[i] = *(at < sizeof(note) ? (const char *)&note + at
						       : text + (at - sizeof(note)));
		write_record(writer, QP_GMON_ARC, &arc, sizeof(arc));
	}
}

void qp_gmon_add_calls(const struct qp_gmon_writer *writer, uint64_t from, uint64_t to,
		       uint64_t calls)
{
	if (!from || (QP_GMON_MODULE(from) && !QP_GMON_MODULE(to)))
		from = writer->outside;
	while (calls) {
		struct qp_gmon_arc arc = { from, to, calls < UINT32_MAX ? calls : UINT32_MAX };
		write_record(writer, QP_GMON_ARC, &arc, sizeof(arc));
		calls -= arc.calls;
	}
}

void qp_gmon_add_samples(const struct qp_gmon_writer *writer, uint64_t address, uint64_t samples)
{
	while (samples) {
		uint16_t part = samples < UINT16_MAX ? samples : UINT16_MAX;
		write_bin(writer, address, part);
		samples -= part;
	}
}
