/* The packed encoding of one thread's events, and how to write it. See docs/trace-format.md. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QP_PACKED_VERSION 1

/*
 * Every byte lies in 1..127, so that a batch is a string. Bytes below 0x10 occur nowhere but at
 * the bounds of a record, so that records can be found without decoding the calls between them.
 */
enum {
	QP_PACKED_DEFINITION = 0x01, /* begins a record that holds for the whole recording */
	QP_PACKED_RECORD = 0x02,     /* begins any other */
	QP_PACKED_TEXT = 0x03,
	QP_PACKED_RECORD_END = 0x04,
	QP_PACKED_ADVANCE = 0x10, /* and a digit: 10 bits, which count QP_PACKED_SHORT ticks each */
	QP_PACKED_ENTER = 0x20,   /* and two digits: an 11-bit slot, then the ticks that passed */
	QP_PACKED_DIGIT = 0x40,   /* 6 bits. Alone it is an exit, and the ticks that passed. */
	QP_PACKED_MORE = 0x20,    /* in a number's digit: five more significant bits follow */
	QP_PACKED_ESCAPE = 0x7f,  /* in text: two digits follow, with four bits each */
};

#define QP_PACKED_SHORT 64
#define QP_PACKED_LONG (1024 * QP_PACKED_SHORT)
#define QP_PACKED_SLOTS 2048
#define QP_PACKED_MAX_LISTED 256
#define QP_PACKED_MAX_NUMBERS 9
#define QP_PACKED_MAX_TEXT 4096
#define QP_PACKED_MAX_TAG_TEXT 255
/* The size of any record without its text. */
#define QP_PACKED_RECORD_ROOM (5 + 13 * QP_PACKED_MAX_NUMBERS)
/* A rate is nanoseconds a tick, shifted left by this. */
#define QP_PACKED_RATE_SHIFT 32

/* With each kind, its numbers and text. Kinds and numbers may be added: readers skip them. */
enum qp_packed_kind {
	/* Definitions. */
	QP_PACKED_MODULE = 0, /* key; the build ID in hexadecimal, a space and the path */
	QP_PACKED_SYMBOL = 1, /* key, offset; the name */

	/* These take no time and leave the stack alone. */
	QP_PACKED_FORGET = 2,    /* slots count from 0 again */
	QP_PACKED_IN_MODULE = 3, /* key or 0, load bias: for the functions that follow */
	QP_PACKED_FUNCTION = 4,  /* offset: takes the next slot */
	QP_PACKED_LABEL = 5,     /* the name: takes the next slot */

	QP_PACKED_ANCHOR = 6, /* CLOCK_MONOTONIC nanoseconds, rate */
	QP_PACKED_SKIP = 7,   /* ticks */
	/* enum qp_packed_clock, then the picoseconds that the hooks cost: a call, an excluded call
	 */
	QP_PACKED_CLOCK = 8,
	QP_PACKED_NOTE = 9, /* enum qp_packed_note */

	QP_PACKED_FRAME = 10, /* slot: the next open call of a stack, outermost first */
	/* depth; then, from the outermost: calls that lasted through a gap, calls from a fork */
	QP_PACKED_STACK = 11,
	QP_PACKED_UNWIND = 12,      /* calls left by a jump or an exception; 1 if seen late */
	QP_PACKED_EXIT_UNSEEN = 13, /* slot: a call that began before the recording */
	QP_PACKED_GAP = 14,
	QP_PACKED_STOP = 15,
	QP_PACKED_THREAD_END = 16,
	QP_PACKED_FIBER = 17,     /* id; 0 is the thread's own stack */
	QP_PACKED_FIBER_END = 18, /* id */
	/* CPU plus one, then the nanoseconds just spent: unknown, blocked and ready, in this order
	 */
	QP_PACKED_WAITED = 19,
	/* slot, calls; ticks: sum, least, most, total, self; calls made: excluded, recorded */
	QP_PACKED_FOLDED = 20,
	QP_PACKED_MARK = 21,    /* slot */
	QP_PACKED_COUNTER = 22, /* slot, the bits of a double */

	/* These two belong to the innermost open call. */
	QP_PACKED_STALL = 23,    /* nanoseconds just spent in a hook, beyond its usual cost */
	QP_PACKED_EXCLUDED = 24, /* excluded calls that began since the last entry or exit */

	/* id: that fiber took over at some time since the last event */
	QP_PACKED_UNSEEN_SWITCH = 25,

	/* Of the innermost open call: the slot of the name, then the value or else its text. */
	QP_PACKED_TAG = 26,

	/* The process has patchable sites. Millionths of running time for the hooks; 0: no limit.
	 */
	QP_PACKED_BUDGET = 32,
	/* A definition. Key, offset, calls seen, their mean nanoseconds: it is recorded no more. */
	QP_PACKED_DROPPED = 33,
};

enum qp_packed_clock {
	QP_CLOCK_COUNTER,
	QP_CLOCK_MONOTONIC,
	QP_CLOCK_PROCESS_CPU,
	QP_CLOCK_LTTNG,
};

enum qp_packed_note {
	QP_NOTE_UNSAFE_COUNTER,
	QP_NOTE_TOO_DEEP,
	QP_NOTE_FILTERED,
	QP_NOTE_SANDBOXED,           /* a seccomp filter made the hooks give something up */
	QP_NOTE_OTHER_HOOKS,         /* a library calls libc's hooks, as with RTLD_DEEPBIND */
	QP_NOTE_OTHER_NAMESPACE,     /* the program used dlmopen() */
	QP_NOTE_UNRECORDED_CHILD,    /* a forked child could not reach the recorder */
	QP_NOTE_CLEARED_ENVIRONMENT, /* a program was started without the recorder's variables */
	QP_NOTE_UNSEEN_SWITCH,       /* the program switches stacks with code of its own */
	QP_NOTE_REPLACED_PRELOAD,    /* a program was started with another LD_PRELOAD */
	QP_NOTE_OTHER_NETWORK,       /* one was started where it cannot reach the recorder */
	QP_NOTE_UNPATCHED,           /* sites could not be patched in */
};

static inline uint8_t *qp_packed_put_number(uint8_t *at, uint64_t number)
{
	for (; number >= QP_PACKED_MORE; number >>= 5)
		*at++ = QP_PACKED_DIGIT | QP_PACKED_MORE | (number & 31);
	*at++ = QP_PACKED_DIGIT | number;
	return at;
}

/* The first two bytes of an entry, the first in the low bits. */
static inline uint32_t qp_packed_enter_code(uint32_t slot)
{
	return (QP_PACKED_ENTER | slot >> 6) | (QP_PACKED_DIGIT | (slot & 63)) << 8;
}

/* `ticks` is below QP_PACKED_LONG. Leaves its remainder to the entry or exit that follows. */
static inline uint8_t *qp_packed_put_advance(uint8_t *at, uint64_t ticks)
{
	at[0] = QP_PACKED_ADVANCE | ticks >> 12;
	at[1] = QP_PACKED_DIGIT | (ticks >> 6 & 63);
	return at + (ticks >= QP_PACKED_SHORT ? 2 : 0);
}

/* For this and the next, `ticks` is below QP_PACKED_SHORT. */
static inline uint8_t *qp_packed_put_enter(uint8_t *at, uint32_t code, uint64_t ticks)
{
	at[0] = code;
	at[1] = code >> 8;
	at[2] = QP_PACKED_DIGIT | ticks;
	return at + 3;
}

static inline uint8_t *qp_packed_put_exit(uint8_t *at, uint64_t ticks)
{
	*at = QP_PACKED_DIGIT | ticks;
	return at + 1;
}

/* Any number of ticks, with the same remainder left. */
uint8_t *qp_packed_put_time(uint8_t *at, uint64_t ticks);
/* `text` may be NULL. */
uint8_t *qp_packed_put_record(uint8_t *at, enum qp_packed_kind kind, const uint64_t *numbers,
			      size_t count, const char *text);
/* The bytes that the text takes in a record. */
size_t qp_packed_text_size(const char *text);

/* Passes its arguments as an array and its length. */
#define QP_NUMBERS(...)                                                                            \
	(const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t)
