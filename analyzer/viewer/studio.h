/* The page's capture: one at a time, saved and shown when it ends. Any thread may call these. */
#pragma once
#include "analyzer/viewer/open_trace.h"

struct qp_studio;

struct qp_studio *qp_studio_create(const struct qp_reader *reader, struct qp_open_trace *trace);
/* Detaches from a capture that is still going, saves it, and refuses any other. */
void qp_studio_finish(struct qp_studio *studio);
/* After that. */
void qp_studio_destroy(struct qp_studio *studio);

/* docs/viewer.md has the keys of each body. */
bool qp_studio_start(struct qp_studio *studio, const json_t *body, GError **error);
bool qp_studio_command(struct qp_studio *studio, const json_t *body, GError **error);
/* For a capture that could not be saved where it was meant to be. */
bool qp_studio_save(struct qp_studio *studio, const json_t *body, GError **error);

/* JSON null before the first capture. */
json_t *qp_studio_status(struct qp_studio *studio, bool with_figures);
