/* Decodes packed bytes into the model's steps, when the model asks for them. */
#pragma once
#include "analyzer/input/chunk_index.h"
#include "analyzer/model/model.h"

/* What decoding one thread carries from batch to batch. Its readers keep it alive. */
struct qp_packed_decoder;

/* `time_ns` stands until the bytes give a time; `clock_offset_ns` is added to those they give. */
struct qp_packed_decoder *qp_packed_decoder_create(struct qp_model *model, uint64_t clock_offset_ns,
						   uint64_t time_ns);
void qp_packed_decoder_release(struct qp_packed_decoder *decoder); /* accepts NULL */

/*
 * Copies the bytes. `flags` are of enum qp_batch_flag. A decoder's readers are to be read in the
 * order in which they were made.
 */
struct qp_step_reader *qp_packed_reader_create(struct qp_packed_decoder *decoder, const char *bytes,
					       size_t size, uint32_t flags);
/* Where its bytes begin, for the chunk index. */
void qp_packed_reader_set_place(struct qp_step_reader *reader, struct qp_chunk_id place);
