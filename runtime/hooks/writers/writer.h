/*
 * Where a thread's events go: to a recorder, to a file, or out one by one as tracepoints. The
 * layers above know only this interface. Every function is called with the thread locked and
 * recording.
 */
#pragma once
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/thread/thread.h"

struct qp_writer {
	enum qp_route route;

	/* Before the call is pushed. */
	void (*enter)(struct qp_thread *thread, uintptr_t function);
	/* Before the call is popped. With an empty stack, it began before the recording did. */
	void (*exit)(struct qp_thread *thread, uintptr_t function);
	/* A mark, a counter or a tag. */
	void (*annotate)(struct qp_thread *thread, const struct qp_action *action);
	/* These return false if the definition was dropped, and must be given again. */
	bool (*define_module)(struct qp_thread *thread, const struct qp_module *module);
	bool (*define_symbol)(struct qp_thread *thread, const struct qp_module *module,
			      uint64_t offset, const char *name);
	void (*count_loss)(uint64_t events);

	/* Everything else is packed records, which stream.h writes through these two. */
	void (*make_room)(struct qp_thread *thread, size_t room);
	void (*commit)(struct qp_thread *thread);
	/* Leaves nothing unwritten, since the thread or the process may end now. */
	void (*flush)(struct qp_thread *thread);

	/* The rest may be NULL. As the thread starts or resumes recording. */
	void (*begin)(struct qp_thread *thread);
	/* Before any event that takes the general way, also while the thread is not recording. */
	void (*poll)(struct qp_thread *thread);
	/* Whether anything would get the events. */
	bool (*has_listener)(void);

	/* For chunks.h. NULL if there is none to be had; `size` is set, and `used` is 0. */
	struct qp_chunk *(*take_chunk)(struct qp_thread *thread, size_t room, uint32_t *index);
	/* The thread's chunk can now be decoded. */
	void (*open_chunk)(struct qp_thread *thread);
	void (*close_chunk)(struct qp_thread *thread, uint32_t flags);
	uint64_t max_chunk_age_ns; /* 0: any */
};

#pragma GCC visibility push(hidden)
extern const struct qp_writer qp_recorder_writer, qp_file_writer, qp_event_writer;
#pragma GCC visibility pop
