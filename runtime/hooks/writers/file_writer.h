/* QPROF_FILE goes on while a recorder is attached: it gets a copy of each of the recorder's chunks.
 */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* Each does nothing in a process that has no file. */
void qp_file_writer_begin_copy(struct qp_thread *thread);
void qp_file_writer_update_copy(struct qp_thread *thread);
void qp_file_writer_flush_copy(struct qp_thread *thread);
void qp_file_writer_close_copy(struct qp_thread *thread);
void qp_file_writer_count_loss_in_copy(uint64_t events);
