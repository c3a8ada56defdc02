/* Gets a thread's stream its chunks, from the arena or the file, and copes when there are none. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* Afterwards `room` bytes fit, in a chunk or else in scratch memory that nobody will read. */
void qp_chunks_make_room(struct qp_thread *thread, size_t room);
void qp_chunks_close(struct qp_thread *thread, uint32_t flags);
/* In a file: folds and checksums what the open chunk holds so far. */
void qp_chunks_seal(struct qp_thread *thread);
void qp_chunks_update_copy(struct qp_thread *thread);

/* Of enum qp_batch_flag. */
uint32_t qp_chunks_flags(const struct qp_thread *thread);
void qp_chunks_read_name(char name[static QP_THREAD_NAME_SIZE]);
void qp_chunks_update_name(struct qp_thread *thread);
