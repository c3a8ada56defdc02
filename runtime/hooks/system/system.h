/*
 * Memory, files, signals and time for the hooks. All of it is safe in a signal handler, leaves
 * errno alone, and calls nothing that the program can replace.
 */
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "runtime/hooks/system/syscall.h"
#include "tracepoints/packed/blocks.h"

#define QP_EXPORT __attribute__((visibility("default")))
#define QP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define QP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define QP_MAX(a, b) ((a) > (b) ? (a) : (b))
/* The caller's stack pointer at the call. */
#define QP_CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())

#define QP_US UINT64_C(1000)
#define QP_MS (1000 * QP_US)
#define QP_SECOND (1000 * QP_MS)

/* These return NULL on failure. Memory starts out zeroed. */
void *qp_allocate(size_t size);
/*
 * Maps without access, and exempt from mlockall(), under which the kernel would fill in every page
 * while the thread waits. qp_make_writable() then gives access to a part.
 */
void *qp_reserve(int fd, uint64_t offset, size_t size, int flags);
bool qp_make_writable(void *memory, size_t size);
void *qp_map(int fd, uint64_t offset, size_t size, int protection, int flags);
void *qp_remap(void *memory, size_t size, size_t new_size);
void qp_unmap(const void *memory, size_t size);
/* Allocates `*shared` unless another thread has, and returns it. */
void *qp_allocate_once(void **shared, size_t size);

/* Returns the descriptor, or the error's number negated. */
int qp_open(const char *path, int flags);
void qp_close(int fd);
/* Reads the start of a file as a string. */
bool qp_read_text(const char *path, char *text, size_t size);
/* snprintf() is not for signal handlers. Returns the end of the digits, and writes no NUL. */
char *qp_put_decimal(char *at, int number);
/* The path of an open file. */
bool qp_path_of(int fd, char *path, size_t size);
/* The size past which a file would get the program killed. */
uint64_t qp_file_size_limit(void);

/* A descriptor that the program may close, and whose number it may then use again. */
struct qp_descriptor {
	int fd;
	dev_t device;
	ino_t inode;
};

/* Takes the descriptor, and moves it clear of the numbers that the program will get. */
struct qp_descriptor qp_descriptor_keep(int fd);
bool qp_descriptor_is_intact(const struct qp_descriptor *descriptor);

uint64_t qp_signals_block(void);
void qp_signals_restore(uint64_t mask);

struct qp_range {
	uintptr_t begin, end;
};

static inline bool qp_range_has(struct qp_range range, uintptr_t address)
{
	return address >= range.begin && address < range.end;
}

/* Empty if the thread has none. */
struct qp_range qp_signal_stack(void);
/* For when the kernel does not tell. */
void qp_signal_stack_remember(const stack_t *stack);

/* The monotonic clocks are given as the kernel has them, outside any time namespace. */
uint64_t qp_time_ns(clockid_t clock);
/* At start-up, and whenever the process may have entered another time namespace. */
void qp_time_read_namespace(void);

/* -1 if it is not known. */
int qp_current_cpu(void);
/* Also true if that cannot be told. */
bool qp_is_real_time(void);

/* One line on standard error, of the given strings. */
#define QP_SAY(...) qp_say((const char *const[]){ __VA_ARGS__, NULL })
void qp_say(const char *const *parts);
