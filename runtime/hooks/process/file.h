/* QPROF_FILE: chunks that are mapped parts of a file, so that they outlive any crash. */
#pragma once
#include "tracepoints/packed/blocks.h"

/* Starts the file afresh, or joins the processes that write it. Says why if it cannot. */
bool qp_file_open(const char *path);
void qp_file_forget_parent(void);

/* NULL until the process has taken a chunk. */
struct qp_process_block *qp_file_process(void);
void qp_file_count_loss(uint64_t events);

/* At least `size` bytes, header included. NULL if the file cannot grow. */
struct qp_chunk *qp_file_take_chunk(size_t size);
/* Makes the checksum cover what is in the chunk now. */
void qp_file_seal_chunk(struct qp_chunk *chunk);
/* The chunk is sealed, and is not touched again. */
void qp_file_close_chunk(struct qp_chunk *chunk, size_t size);
/* The program is about to install a seccomp filter. */
void qp_file_before_sandbox(void);
