/*
 * The page's capture: one at a time, saved and shown when it ends. Until it is saved it lies in a
 * folder of its own, which nothing deletes. Any thread may call these.
 */
#pragma once
#include "analyzer/viewer/open_trace.h"

struct qp_capture_controller;

struct qp_capture_controller *qp_capture_controller_create(const struct qp_reader *reader,
							   struct qp_open_trace *trace);
/*
 * Sends a launched program the signal, unless that is 0. Then detaches from a capture that is still
 * going, saves it, and refuses any other. Fails if any capture is left unsaved.
 */
bool qp_capture_controller_finish(struct qp_capture_controller *controller, int signal_number,
				  GError **error);
/* After that. */
void qp_capture_controller_destroy(struct qp_capture_controller *controller);

/* docs/viewer.md has the keys of each body. */
bool qp_capture_controller_start(struct qp_capture_controller *controller, const json_t *body,
				 GError **error);
bool qp_capture_controller_command(struct qp_capture_controller *controller, const json_t *body,
				   GError **error);
/* For a capture that could not be saved where it was meant to be. */
bool qp_capture_controller_save(struct qp_capture_controller *controller, const json_t *body,
				GError **error);

/* JSON null before the first capture. */
json_t *qp_capture_controller_status(struct qp_capture_controller *controller, bool with_figures);
