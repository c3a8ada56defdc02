/*
 * One recorded process. It can write anything in its arena at any time, so each value is read
 * once, and checked before it is used as a size or an index.
 */
#pragma once
#include "runtime/hooks/arena.h"
#include "runtime/recorder/collector/collector.h"
#include "runtime/recorder/collector/emitter.h"

struct qp_traced_process;

/* Takes the descriptor, also when it fails. */
struct qp_traced_process *qp_traced_process_create(int fd, GError **error);
/* Gives back the chunks' memory. */
void qp_traced_process_destroy(struct qp_traced_process *process);

struct qp_control *qp_traced_process_control(struct qp_traced_process *process);
/* As the recorder sees it. 0 if it is gone, or joined from another PID namespace. */
pid_t qp_traced_process_pid(const struct qp_traced_process *process);
bool qp_traced_process_is_alive(const struct qp_traced_process *process);
/* False unless `next` has its id. If an exec is the reason, it no longer counts as alive. */
bool qp_traced_process_give_way(struct qp_traced_process *process,
				const struct qp_traced_process *next);
/* Whether its hooks have found no verdicts for a binary since this was last asked. */
bool qp_traced_process_lacks_verdicts(struct qp_traced_process *process);
/* It has since been given all that there are. False if a thread went on without them. */
bool qp_traced_process_note_answer(struct qp_traced_process *process);
/* Starts the hooks of a process that is attached to. One that qprof started does so itself. */
void qp_traced_process_set_pid(struct qp_traced_process *process, pid_t pid);
void qp_traced_process_begin_session(struct qp_traced_process *process, bool paused);
/* The hooks stop at their next event. A last drain gets all before that. */
void qp_traced_process_end_session(struct qp_traced_process *process);

/* A chunk that may have bytes to send. */
struct qp_ready_chunk {
	struct qp_traced_process *process;
	uint32_t index;
	bool is_full;
	uint64_t stream, sequence;
};

/*
 * A drain begins by adding the process's chunks to `ready`, in order, and ends once they are all
 * sent. Both steps add to the totals. Returns false if the process has ended or called exec.
 */
bool qp_traced_process_begin_drain(struct qp_traced_process *process, struct qp_emitter *emitter,
				   struct qp_collector_totals *totals, GArray *ready);
void qp_traced_process_end_drain(struct qp_traced_process *process, struct qp_emitter *emitter,
				 struct qp_collector_totals *totals);
/* Returns the number of bytes. Chunks of different streams may be sent by different threads. */
size_t qp_ready_chunk_send(const struct qp_ready_chunk *chunk, struct qp_emitter *emitter);
/* Sends each thread's present chunk again. */
void qp_traced_process_repeat(struct qp_traced_process *process, struct qp_emitter *emitter);
