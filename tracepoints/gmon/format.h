/*
 * gprof's file format, for 64-bit programs, and what qprof adds in ways that gprof passes over:
 * the addresses of other binaries than the program, and notes. docs/gprof.md describes both.
 */
#pragma once
#include <stdint.h>

#define QP_GMON_MAGIC "gmon"
#define QP_GMON_VERSION 1
#define QP_GMON_SIGNATURE "qprof"
#define QP_GMON_NOTES_VERSION 1

struct qp_gmon_header {
	char magic[4];
	uint32_t version;
	/* Spare bytes, to gprof. */
	char signature[8];
	uint32_t notes_version;
};

/* A byte before each record. */
enum qp_gmon_tag {
	QP_GMON_HISTOGRAM,
	QP_GMON_ARC,
	QP_GMON_BLOCK_COUNTS,
};

/* `bins` counts of 16 bits follow. */
struct __attribute__((packed)) qp_gmon_histogram {
	uint64_t low, high;
	uint32_t bins, rate;
	char unit[15], unit_letter;
};

struct __attribute__((packed)) qp_gmon_arc {
	uint64_t from, to;
	uint32_t calls;
};

/* An address is a module's number and an offset in it. The program's number is 0. */
#define QP_GMON_OFFSET_BITS 48
#define QP_GMON_NO_MODULE 0xfff0 /* the offset is a run-time address */
#define QP_GMON_ADDRESS(module, offset)                                                            \
	((uint64_t)(module) << QP_GMON_OFFSET_BITS | QP_GMON_OFFSET(offset))
#define QP_GMON_MODULE(address) ((address) >> QP_GMON_OFFSET_BITS)
#define QP_GMON_OFFSET(address) ((address) & ((UINT64_C(1) << QP_GMON_OFFSET_BITS) - 1))

/* An arc from this address, which no function has, carries the next bytes of the notes. */
#define QP_GMON_NOTE_ADDRESS QP_GMON_ADDRESS(0xffff, 0)
#define QP_GMON_NOTE_BYTES (sizeof(struct qp_gmon_arc) - sizeof(uint64_t))

/* A reader skips other kinds. */
enum qp_gmon_note_kind {
	/* pid, duration in ns, the histogram's enum qp_state; the text is the program's name */
	QP_GMON_NOTE_PROCESS = 1,
	/* number, key, load bias; the text is the build ID, a space and the path */
	QP_GMON_NOTE_MODULE,
	/* The address that stands for every caller outside the program. */
	QP_GMON_NOTE_OUTSIDE,
	/* Calls and samples that found no room. */
	QP_GMON_NOTE_LOST,
	/* It was written as the program confined itself, and not again at its end. */
	QP_GMON_NOTE_EARLY,
};

/* The text follows, with no NUL, and then zeroes up to the end of an arc. */
struct qp_gmon_note {
	uint32_t kind, text_size;
	uint64_t values[3];
};
