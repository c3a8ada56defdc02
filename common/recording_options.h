/*
 * The options of a recording that `top` and the viewer take too, and pass on to the recorder. They
 * are declared here once, and held as the user wrote them: only the recorder checks their values.
 */
#pragma once
#include "common/error.h"

#define QP_DEFAULT_MAX_SNAPSHOTS 10

/* Start it as all zeroes. It owns its texts. */
struct qp_recording_options {
	char *target, *keep_last, *scheduler, *max_depth, *min_duration, *overhead, *cwd;
	char **include, **exclude, **keep, **probes, **events, **environment;
	char *max_snapshots, *buffer_size;
	char **slower_than, **late;
	gboolean system_wide, sample, suspended, flight_recorder;
};

void qp_recording_options_clear(struct qp_recording_options *options);
typedef struct qp_recording_options qp_recording_options;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_recording_options, qp_recording_options_clear)

enum qp_option_group {
	QP_OPTIONS_COMMON = 1,
	QP_OPTIONS_LAUNCH = 2, /* for a program that is started */
	QP_OPTIONS_METHODS =
		4, /* which the recorder leaves to its methods, with more of their own */
	QP_OPTIONS_BUFFERS = 8, /* with the flight recorder, which `top` could not watch */
};

/* Lets the context parse those groups into `options`. */
void qp_recording_options_declare(struct qp_recording_options *options, unsigned groups,
				  GOptionContext *context);
/*
 * Sets the member of that name, if there is one. An empty text sets nothing, any other turns a
 * flag on, and a list's is split as a shell would.
 */
bool qp_recording_options_set(struct qp_recording_options *options, const char *member,
			      const char *text, GError **error);
/* Whether there is such a member, and it is a flag. */
bool qp_recording_options_is_flag(const char *member);
/* The recorder's arguments for all that is set. */
GStrv qp_recording_options_to_words(const struct qp_recording_options *options);
