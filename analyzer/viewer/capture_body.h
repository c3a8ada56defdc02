/* Reads the bodies of the capture's routes, whose keys docs/viewer.md has. */
#pragma once
#include "analyzer/live/capture.h"
#include "analyzer/store/reader.h"

/* NULL if it is absent or empty. */
const char *qp_body_text(const json_t *body, const char *key);
/* Splits a text as a shell would, but expands nothing. Leaves *words alone if there is none. */
bool qp_body_words(const json_t *body, const char *key, char ***words, GError **error);
/* Each value must be a string, or a boolean for a flag. */
bool qp_body_check_types(const json_t *body, GError **error);
/* Where the trace is to be saved. The caller frees it. */
char *qp_body_path(const json_t *body);
/* "process 12 on USER@HOST". The caller frees it. */
char *qp_body_subject(const json_t *body);

/* Starts the capture that the body asks for, with its trace in `folder`. */
struct qp_capture *qp_body_start_capture(const json_t *body, const struct qp_reader *reader,
					 const char *folder, GError **error);
