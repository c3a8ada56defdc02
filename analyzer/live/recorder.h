/* Runs qprof-record as a child, and understands what it says. */
#pragma once
#include "analyzer/live/capture.h"

/* The first words of a command. */
GStrvBuilder *qp_recorder_command(const char *verb);
/* Adds nothing if the value is NULL or empty. */
void qp_recorder_add_option(GStrvBuilder *words, const char *option, const char *value);
bool qp_recorder_fail_to_start(const GError *cause, GError **error);
/* Why it failed, from its standard error. The caller frees it. */
char *qp_recorder_complaint(const char *output);

/* Starts the recording. `control` is a socket; `output` takes its and the program's streams. */
bool qp_recorder_start(const struct qp_capture_request *request, const char *url, int control,
		       int output, GPid *pid, GError **error);
