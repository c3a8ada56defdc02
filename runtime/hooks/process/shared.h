/* The process's end of the arena. */
#pragma once
#include "runtime/hooks/arena.h"

/* Never NULL: if no memory can be shared, the block is private and nobody can attach. */
struct qp_control *qp_shared_create(void);
/* Returns the parent's memfd, or -1. While that is open, the recorder waits for the child. */
int qp_shared_forget_parent(void);
/* Hands the arena to a recorder, without waiting for an answer. */
bool qp_shared_join(const struct qp_invitation *invitation);

/* For a thread that takes no chunks, and so would never notice that the recorder was killed. */
void qp_shared_check_recorder(void);
/* NULL if the recorder is gone or far behind; unless the chunk is needed, a little behind. */
struct qp_chunk *qp_shared_take_chunk(bool is_needed, uint32_t *index);
/* Sleeps a moment, unless the recorder shows no sign of life. */
bool qp_shared_await_recorder(void);
void qp_shared_open_chunk(uint32_t index);
void qp_shared_close_chunk(uint32_t index, size_t used);
