#include "runtime/hooks/writers/stream.h"

#include <string.h>

#include "runtime/hooks/names/drops.h"
#include "runtime/hooks/writers/slots.h"
#include "runtime/hooks/writers/timing.h"

void qp_stream_prepare(struct qp_thread *thread, size_t room)
{
	qp_timing_advance(thread);
	if (thread->cursor + room > thread->limit)
		thread->writer->make_room(thread, room);
}

void qp_stream_prepare_late(struct qp_thread *thread, size_t room)
{
	uint64_t replayed_ticks = thread->replayed_ticks;
	thread->replayed_ticks = QP_MAX(thread->last, 1);
	qp_stream_prepare(thread, room);
	thread->replayed_ticks = replayed_ticks;
}

void qp_stream_record(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		      size_t count)
{
	qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM);
	qp_encode_now(thread, kind, numbers, count);
	qp_stream_commit(thread);
}

void qp_stream_note(struct qp_thread *thread, enum qp_packed_note note)
{
	uint32_t bit = 1U << note;
	if (!thread->is_recording || thread->notes_made & bit)
		return;
	thread->notes_made |= bit;
	qp_stream_record(thread, QP_PACKED_NOTE, QP_NUMBERS(note));
	if (thread->is_in_gap)
		thread->notes_made &= ~bit;
}

void qp_stream_emit_notes(struct qp_thread *thread)
{
	for (uint32_t notes = QP_LOAD(qp_process.control->notes); notes; notes &= notes - 1)
		qp_stream_note(thread, __builtin_ctz(notes));
	if (!thread->is_recording || !QP_LOAD(qp_process.has_sites))
		return;
	qp_stream_record(thread, QP_PACKED_BUDGET, QP_NUMBERS(thread->settings->budget));
	qp_stream_emit_drops(thread);
}

void qp_stream_emit_drops(struct qp_thread *thread)
{
	for (struct qp_drop *drop = NULL; thread->is_recording && (drop = qp_drops_next(drop));) {
		if (QP_LOAD(drop->emitted_era) == thread->era)
			continue;
		qp_stream_record(thread, QP_PACKED_DROPPED,
				 QP_NUMBERS(drop->key, drop->offset, drop->calls, drop->mean_ns));
		if (!thread->is_in_gap)
			QP_STORE(drop->emitted_era, thread->era);
	}
}

void qp_stream_emit_stall(struct qp_thread *thread)
{
	if (!qp_timing_has_stalled(thread))
		return;
	qp_stream_prepare(thread, QP_PACKED_RECORD_ROOM);
	qp_timing_encode_stall(thread);
	qp_stream_commit(thread);
}

/* Returns false if a definition was dropped. */
static bool emit_symbol(struct qp_thread *thread, const struct qp_module *module,
			struct qp_binary_symbol *symbol)
{
	if (!symbol || QP_LOAD(symbol->emitted_era) == thread->era)
		return true;
	const char *names = qp_recordable_names(symbol);
	if (names && !thread->writer->define_symbol(thread, module, symbol->offset, names))
		return false;
	QP_STORE(symbol->emitted_era, thread->era);
	return true;
}

static bool emit_definitions(struct qp_thread *thread, uintptr_t function)
{
	struct qp_module *module = qp_labels_text(function) ? NULL : qp_modules_find(function);
	if (!module)
		return true;
	if (QP_LOAD(module->emitted_era) != thread->era) {
		if (!thread->writer->define_module(thread, module))
			return false;
		QP_STORE(module->emitted_era, thread->era);
	}
	uint64_t offset = function - module->bias;
	const struct qp_elf_names *names = qp_module_borrow_names(module);
	/* An empty name asks the recorder for the right one. */
	if (!names)
		return thread->writer->route != QP_ROUTE_ARENA ||
		       thread->writer->define_symbol(thread, module, offset, "");
	bool is_emitted = emit_symbol(thread, module, qp_elf_names_find(names, offset));
	qp_module_return_names(module);
	return is_emitted;
}

void qp_stream_emit_name(struct qp_thread *thread, uintptr_t function)
{
	if (!qp_known_get(thread, function)->is_emitted && emit_definitions(thread, function))
		qp_known_get(thread, function)->is_emitted = true;
}

void qp_stream_emit_open_names(struct qp_thread *thread)
{
	const struct qp_stack *stack = &thread->stack;
	for (const struct qp_frame *frame = qp_slots_last_unlisted(stack); frame++ < stack->top;)
		if (!(frame->flags & QP_FRAME_HIDDEN))
			emit_definitions(thread, frame->function);
}

void qp_stream_restate(struct qp_thread *thread)
{
	qp_stream_prepare(thread, qp_slots_context_room(thread));
	qp_slots_encode_context(thread);
	qp_stream_commit(thread);
	qp_stream_emit_open_names(thread);
}

void qp_stream_flush(struct qp_thread *thread)
{
	qp_thread_update_name(thread);
	qp_stream_record(thread, QP_PACKED_SKIP, QP_NUMBERS(0));
	thread->writer->flush(thread);
}

void qp_stream_recover(struct qp_thread *thread)
{
	qp_stack_repair(&thread->stack);
	qp_known_forget(thread);
	if (!thread->is_recording)
		return;
	if (thread->chunk)
		thread->cursor =
			thread->base + QP_MIN(*thread->used, thread->cursor - thread->base);
	else
		qp_encoder_use_scratch(thread);
	/* The interrupted event has a time, and the handler's events come after it. */
	thread->replayed_ticks = QP_MAX(thread->last, 1);
	thread->deadline = 0;
	qp_stream_restate(thread);
	thread->replayed_ticks = 0;
}
