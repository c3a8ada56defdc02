/* The channel through which a person or a parent program controls a recording. */
#pragma once
#include <jansson.h>

#include "common/lines.h"
#include "runtime/recorder/options.h"

struct qp_control_channel {
	struct qp_line_reader commands;
	int answers;     /* for JSON lines; -1: as text, on standard error */
	bool has_parent; /* a parent program; the recording ends when it does */
	bool is_terminal;
	const char *made_fifo;
};

/* Close it even on failure. */
bool qp_control_channel_open(struct qp_control_channel *control, const struct qp_options *options,
			     GError **error);
void qp_control_channel_close(struct qp_control_channel *control);

/* Takes `details`. Without a parent program, only the answers to commands are shown. */
void qp_control_channel_announce(struct qp_control_channel *control, const char *event,
				 json_t *details);
/* An event whose one detail is a message, which may be any bytes. */
void qp_control_channel_announce_message(struct qp_control_channel *control, const char *event,
					 const char *message);
/* Tells of a failure on standard error and to a parent, and returns the exit status. */
int qp_control_channel_report(struct qp_control_channel *control, const GError *error);
