/* What the recorder and the analyzer agree on about a recording as a whole. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Raised when an older reader would misread a recording. */
#define QP_RECORDING_FORMAT 1

/*
 * The first field of `no_calls`, by which the host of --target finds that event with no CTF reader.
 * It has NULs, so that no name or text in a trace can hold it.
 */
#define QP_NO_CALLS_TAG "\0qprof\0no\0calls"

struct qp_recording_description {
	uint64_t recorder; /* tells apart the recorders that write to one LTTng session */
	const char *scheduler;
	const char *command;
	bool flight_recorder;
};
