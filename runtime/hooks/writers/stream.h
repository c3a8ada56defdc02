/*
 * A thread's stream of packed records, whichever writer it has. Each event is qp_stream_prepare(),
 * then the encoder's functions, then qp_stream_commit().
 */
#pragma once
#include "runtime/hooks/writers/encoder.h"
#include "runtime/hooks/writers/writer.h"

/* Advances the time and makes room. It may begin a new chunk, in which no slot is defined. */
void qp_stream_prepare(struct qp_thread *thread, size_t room);
/* The same for a record of what has happened since the last event: the time stays. */
void qp_stream_prepare_late(struct qp_thread *thread, size_t room);

static inline void qp_stream_commit(struct qp_thread *thread)
{
	thread->writer->commit(thread);
}

/* All three steps. */
void qp_stream_record(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		      size_t count);
/* Once for each thread and recording. */
void qp_stream_note(struct qp_thread *thread, enum qp_packed_note note);
/* Those that hold for the whole process, and its budget and drops. */
void qp_stream_emit_notes(struct qp_thread *thread);
/* The dropped functions that the recording has yet to hear of. */
void qp_stream_emit_drops(struct qp_thread *thread);
/* Says so if the hook has worked for long. */
void qp_stream_emit_stall(struct qp_thread *thread);

/* Gives the recording the function's name and binary, unless it has them. */
void qp_stream_emit_name(struct qp_thread *thread, uintptr_t function);
/* The same for the open calls that a chunk lists. */
void qp_stream_emit_open_names(struct qp_thread *thread);
/* Says which stack runs and what is open on it. */
void qp_stream_restate(struct qp_thread *thread);

/* Brings the time, the states and the name up to date, as before an exit. */
void qp_stream_flush(struct qp_thread *thread);
/* After a jump out of a signal handler left a hook half done. */
void qp_stream_recover(struct qp_thread *thread);
