/* Runs packed bytes through the decoder and the model, for the targets that produce them. */
#pragma once
#include "analyzer/input/packed_reader.h"
#include "tracepoints/packed/blocks.h"

static inline void account(const char *bytes, size_t size)
{
	struct qp_model *model = qp_model_create(NULL);
	qp_model_use_scheduler(model, QP_SCHEDULER_SELF);
	struct qp_packed_decoder *decoder = qp_packed_decoder_create(model, 0, 1);
	struct qp_record record = { 1, QP_RECORD_STEPS, QP_NO_CPU, .thread = { 1, .tid = 1 } };
	record.reader = qp_packed_reader_create(decoder, bytes, size,
						QP_BATCH_BEGINS_CHUNK | QP_BATCH_SELF_SOURCE);
	qp_packed_decoder_release(decoder);
	qp_model_add(model, &record);
	qp_model_finish(model);
	qp_model_destroy(model);
}
