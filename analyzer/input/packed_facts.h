/* What packed records and their events say of the recording, apart from any thread's steps. */
#pragma once
#include "analyzer/model/model.h"
#include "tracepoints/packed/parse.h"

/* Takes in a definition, a note or the clock, and passes over any other kind. */
void qp_packed_learn(struct qp_model *model, const struct qp_packed_record *record);
/* Takes in only the names and binaries that the bytes define. */
void qp_packed_read_definitions(struct qp_model *model, const char *bytes, size_t size);
void qp_packed_note_damage(struct qp_model *model);
/* Tells the model the thread's name and what `flags` say of the scheduler source. */
void qp_packed_describe(struct qp_model *model, struct qp_record thread, uint32_t flags);
