#include "runtime/recorder/sampling/samples.h"

#include "runtime/recorder/clock.h"
#include "runtime/recorder/filter.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/sampling/sampled_places.h"
#include "runtime/recorder/sampling/sleepers.h"

/* Tells the user and the trace, once each, why some code has no names. */
void qp_samples_explain_stand_ins(const struct qp_unwound *unwound, struct qp_code_files *files)
{
	static const char *unsaid[] = {
		[QP_GENERATED_CODE] =
			"Some samples are in code that was made at run time, as by a JIT compiler. "
			"Each mapping of it is one function, unless the program writes "
			"/tmp/perf-PID.map, as `node --perf-basic-prof` does.",
		[QP_UNREADABLE_FILE] =
			"Some samples are in a file that was deleted or replaced before qprof "
			"could "
			"open it, or that it may not read. Root can read one while it is loaded.",
	};
	for (size_t kind = 0; kind < G_N_ELEMENTS(unsaid); kind++) {
		const struct qp_code_file *stand_in = qp_code_files_stand_in(files, kind);
		for (size_t i = 0; unsaid[kind] && i < unwound->depth; i++) {
			if (unwound->frames[i].file != stand_in)
				continue;
			qp_inform("%s", unsaid[kind]);
			qp_journal_note(g_steal_pointer(&unsaid[kind]));
		}
	}
}

static bool is_in_library(const struct qp_unwound_frame *frame)
{
	return frame->file->path && strstr(frame->file->path, "/libqprof.so");
}

/*
 * A function of libqprof.so that only passes a call on is no part of the program's stack. It is
 * told by its place between others' code, since the library may have no names. The trampoline of
 * tail calls may call itself.
 */
static bool passes_call_on(const struct qp_unwound *unwound, size_t index)
{
	const struct qp_unwound_frame *frames = unwound->frames, *frame = &frames[index];
	if (!is_in_library(frame))
		return false;
	for (size_t i = index; ++i < unwound->depth && is_in_library(&frames[i]);)
		if (frames[i].function != frame->function)
			return false;
	while (index--)
		if (!is_in_library(&frames[index]) || frames[index].function != frame->function)
			return !is_in_library(&frames[index]);
	return false;
}

/* As with calls, the time of a function that is left out is its caller's own. */
void qp_samples_apply_filter(struct qp_unwound *unwound, struct qp_code_files *files)
{
	struct qp_patterns patterns = qp_filter_patterns();
	size_t shown = 0, first = unwound->depth;
	while (first && shown < qp_filter_max_depth()) {
		struct qp_unwound_frame *frame = &unwound->frames[--first];
		bool is_hidden = qp_filter_judge(frame->file, frame->function).is_hidden ||
				 passes_call_on(unwound, first);
		frame->use = is_hidden ? QP_FRAME_HIDDEN : QP_FRAME_SHOWN;
		shown += !is_hidden;
		if (*patterns.include || *patterns.exclude)
			qp_sampled_places_add(frame);
	}
	/* A pattern that matches only what is too deep is not mistyped. */
	for (size_t i = 0; i < first; i++)
		qp_filter_judge(unwound->frames[i].file, unwound->frames[i].function);
	unwound->depth -= first;
	memmove(unwound->frames, unwound->frames + first,
		unwound->depth * sizeof(*unwound->frames));
	if (shown)
		return;
	/* A sample must still count, or the one before it would stand for its time. */
	unwound->depth = MIN(unwound->depth + 1, QP_MAX_UNWOUND);
	unwound->frames[unwound->depth - 1] =
		(struct qp_unwound_frame){ .file = qp_code_files_stand_in(files, QP_LEFT_OUT),
					   .use = QP_FRAME_FALLBACK };
}

uint64_t qp_samples_flags_of_cut(enum qp_cut cut)
{
	static const enum qp_entry_flags flags_of_cut[] = {
		[QP_CUT_BY_SIZE] = QP_ENTRY_TRUNCATED,
		[QP_CUT_BY_PROBE] = QP_ENTRY_TRUNCATED | QP_ENTRY_CUT_BY_PROBE,
		[QP_CUT_IN_GENERATED_CODE] = QP_ENTRY_TRUNCATED | QP_ENTRY_CUT_IN_GENERATED_CODE,
		[QP_CUT_WITHOUT_RULES] = QP_ENTRY_TRUNCATED | QP_ENTRY_CUT_WITHOUT_RULES,
	};
	return flags_of_cut[cut];
}

void qp_samples_add(struct qp_stack_writer *writer, struct qp_address_spaces *spaces,
		    const struct qp_perf_record *record, const struct qp_thread_snapshot *snapshot,
		    uint64_t flags)
{
	struct qp_unwound unwound;
	qp_unwind(qp_address_spaces_get(spaces, record->pid), snapshot, &unwound);
	if (!unwound.depth)
		return;
	qp_samples_explain_stand_ins(&unwound, spaces->files);
	qp_samples_apply_filter(&unwound, spaces->files);
	uint64_t frame = qp_stack_writer_add(writer, record, unwound.frames, unwound.depth);
	QP_BATCH_ADD(&writer->batch, record, QP_ENTRY_SAMPLE, NULL, record->pid, record->tid, frame,
		     flags | qp_samples_flags_of_cut(unwound.cut));
	qp_batch_emit_if_full(&writer->batch);
}

void qp_samples_add_sleepers(struct qp_stack_writer *writer, struct qp_address_spaces *spaces,
			     uint32_t stack_bytes, unsigned turn, size_t most)
{
	g_autoptr(GArray) threads = qp_address_spaces_threads(spaces);
	g_autofree unsigned char *copy = g_malloc(stack_bytes);
	size_t turns = threads->len / most + 1;
	for (size_t i = turn % turns; i < threads->len; i += turns) {
		const struct qp_perf_task *task = &g_array_index(threads, struct qp_perf_task, i);
		struct qp_perf_record record = { .pid = task->pid,
						 .tid = task->tid,
						 .time_ns = qp_now_ns() };
		struct qp_thread_snapshot snapshot;
		if (qp_sleeper_snapshot(task->tid, copy, stack_bytes, &snapshot))
			qp_samples_add(writer, spaces, &record, &snapshot,
				       QP_ENTRY_WAITING | QP_ENTRY_POLLED);
	}
}
