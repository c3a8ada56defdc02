/*
 * Where perf is forbidden, `qprof record --sample` has this library take the samples. They go into
 * one sealed memfd of the recorder's, which every process of the program opens through /proc.
 */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The path to open. */
#define QP_SAMPLES_VARIABLE "QPROF_RECORDER_SAMPLES"
#define QP_SAMPLES_MAGIC 0x5af071f1U
#define QP_SAMPLES_VERSION 1
#define QP_SAMPLE_SLOTS 512
#define QP_SAMPLE_REGISTERS 32
#define QP_SAMPLE_MAX_STACK (64 * 1024)

enum qp_slot_state {
	QP_SLOT_FREE,
	QP_SLOT_TAKEN,
	QP_SLOT_SAMPLE,
	QP_SLOT_HELLO, /* a process began, by fork or exec; only the ids and the time are set */
};

struct qp_sample_slot {
	int32_t pid, tid;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t pc;
	uint64_t registers[QP_SAMPLE_REGISTERS]; /* by DWARF number */
	uint32_t known;                          /* a bit for each */
	uint32_t stack_size;
	unsigned char stack[QP_SAMPLE_MAX_STACK]; /* from the stack pointer up */
};

struct qp_samples {
	uint32_t magic, version;
	uint64_t period_ns, pid_ns;
	uint32_t stack_bytes;
	uint32_t is_paused;
	uint64_t lost;
	uint8_t states[QP_SAMPLE_SLOTS];
	struct qp_sample_slot slots[QP_SAMPLE_SLOTS];
};
