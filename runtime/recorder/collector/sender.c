#include "runtime/recorder/collector/sender.h"

#include "runtime/recorder/collector/workers.h"

/* Fewer are sent in less time than it is worth waking other threads for. */
#define FULL_CHUNKS_TO_SHARE 16

struct qp_sender {
	struct qp_emitter *emitter;
	struct qp_workers *workers;
	const struct qp_ready_chunk *end; /* of the chunks that are being sent */
	uint64_t bytes;
};

static void send_stream(void *task, void *data)
{
	struct qp_sender *sender = data;
	const struct qp_ready_chunk *first = task;
	for (const struct qp_ready_chunk *chunk = first;
	     chunk < sender->end && chunk->stream == first->stream; chunk++)
		__atomic_add_fetch(&sender->bytes, qp_ready_chunk_send(chunk, sender->emitter),
				   __ATOMIC_RELAXED);
}

struct qp_sender *qp_sender_create(struct qp_emitter *emitter)
{
	struct qp_sender *sender = g_new0(struct qp_sender, 1);
	sender->emitter = emitter;
	sender->workers = qp_workers_create(send_stream, sender);
	return sender;
}

void qp_sender_destroy(struct qp_sender *sender)
{
	qp_workers_destroy(sender->workers);
	g_free(sender);
}

static bool is_worth_sharing(const GArray *ready)
{
	unsigned full = 0;
	for (guint i = 0; i < ready->len; i++)
		full += g_array_index(ready, struct qp_ready_chunk, i).is_full;
	return full >= FULL_CHUNKS_TO_SHARE && qp_workers_count() > 1;
}

static int compare_streams(const void *left, const void *right)
{
	const struct qp_ready_chunk *a = left, *b = right;
	return (a->stream > b->stream) - (a->stream < b->stream);
}

uint64_t qp_sender_send(struct qp_sender *sender, GArray *ready)
{
	if (!ready->len)
		return 0;
	bool shares = is_worth_sharing(ready);
	if (shares)
		g_array_sort(ready, compare_streams); /* stable */
	struct qp_ready_chunk *chunks = (struct qp_ready_chunk *)ready->data;
	sender->end = chunks + ready->len;
	sender->bytes = 0;
	for (guint i = 0; i < ready->len; i++) {
		if (i && chunks[i].stream == chunks[i - 1].stream)
			continue;
		if (shares)
			qp_workers_add(sender->workers, &chunks[i]);
		else
			send_stream(&chunks[i], sender);
	}
	qp_workers_wait(sender->workers);
	g_array_set_size(ready, 0);
	return sender->bytes;
}
