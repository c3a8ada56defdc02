/* Writes the qprof_recorder events: what the trace says of the recording itself. */
#pragma once
#include <sys/types.h>

#include "tracepoints/recorder/recorder_format.h"

/* Whether any LTTng session takes them. */
bool qp_journal_is_enabled(void);

void qp_journal_describe(const struct qp_recording_description *description);
void qp_journal_watermark(uint64_t recorder, uint64_t time_ns);
/* The names and states of a running process's threads. `attached`: its hooks joined late. */
void qp_journal_threads(pid_t pid, bool attached);
void qp_journal_program_end(pid_t pid, int wait_status);
void qp_journal_note(const char *text);
void qp_journal_no_calls(bool has_threads, const char *cause);
void qp_journal_end(uint64_t recorder);

/* Nothing more is written, so to a reader the recording stops at the last watermark. */
void qp_journal_close(void);
