/*
 * The process's end of the arena, the memory that it shares with a recorder. Chunks are mapped a
 * segment at a time, outside any mlockall(), so that a process pays only for the pages it writes.
 */
#pragma once
#include "runtime/hooks/arena.h"

/*
 * Never NULL: if no memory can be shared, the block is private and nobody can attach. In a forked
 * child the parent's arena is left, but its control block stays readable until qp_shared_join().
 */
struct qp_control *qp_shared_create(void);
/*
 * Hands the arena to the recorder, if the control block has a session, without waiting for an
 * answer. A child that cannot do so counts its events as lost by its parent. False if the
 * recorder is alive but will never hear of this process.
 */
bool qp_shared_join(void);
/* Whether the process lacks the recorder's descriptor and has left its network namespace. */
bool qp_shared_is_cut_off(void);
/* Maps what a recording may come to need, while the system calls for that are still allowed. */
void qp_shared_before_sandbox(void);

/* For a thread that takes no chunks, and so would never notice that the recorder was killed. */
void qp_shared_check_recorder(void);
/* NULL if the recorder is gone or far behind; unless the chunk is needed, a little behind. */
struct qp_chunk *qp_shared_take_chunk(bool is_needed, uint32_t *index);
/* Sleeps a moment, unless the recorder shows no sign of life. */
bool qp_shared_await_recorder(void);
/* Asks for verdicts on new binaries. Returns with them, or when the recorder is silent or slow. */
void qp_shared_await_verdicts(void);
void qp_shared_open_chunk(uint32_t index);
void qp_shared_close_chunk(uint32_t index, size_t used);
void qp_shared_count_loss(uint64_t events);
