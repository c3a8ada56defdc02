/*
 * A process's part in a QPROF_FILE. Its open chunks are mapped from the spool, so that they outlive
 * any crash, and each moves to the file as it closes. No file is touched before the first chunk.
 *
 * No function here makes a real-time thread sleep for another thread or process.
 */
#pragma once
#include "tracepoints/packed/blocks.h"

/* At start-up. Says why if the path cannot be used. */
bool qp_file_prepare(const char *path);
/* With the loader's lock held. */
void qp_file_after_load(void);
void qp_file_forget_parent(void);

/* NULL until the process has taken a chunk. */
struct qp_process_block *qp_file_process(void);
void qp_file_count_loss(uint64_t events);
/* A crash would lose a signal handler's events that wait for a hook, so they count as lost
 * meanwhile. */
void qp_file_add_waiting_event(void);
void qp_file_end_waiting_events(int64_t events);

/* These three need signals blocked. At least `size` bytes, header included, or else NULL. */
struct qp_chunk *qp_file_take_chunk(size_t size);
/* Copies what the chunk holds so far to the file, in case that is parted from its spool. */
void qp_file_save_chunk(struct qp_chunk *chunk);
/* The chunk is not touched again. */
void qp_file_close_chunk(struct qp_chunk *chunk);

/* The program is about to give up privileges or its root folder, or to install a seccomp filter. */
void qp_file_before_losing_access(void);
void qp_file_before_sandbox(void);

/*
 * The process ends or execs, and has set its state. If it is the last, this completes the file and
 * removes the spool. A later chunk of the calling thread opens both again.
 */
void qp_file_leave(void);
