/*
 * Reads each CPU's rings, and perf's records of mappings, as one stream in time order. What the
 * rings had no room for comes as a QP_BPF_LOSS.
 */
#pragma once
#include "runtime/recorder/bpf/loader.h"
#include "runtime/recorder/perf/rings.h"

struct qp_bpf_queue;

/* Valid during the callback only. */
struct qp_bpf_item {
	const struct qp_bpf_event *event;
	size_t size;
	/* Its time, on our clock, and its CPU. Of a QP_BPF_MAPPING, perf's whole record. */
	struct qp_perf_record record;
};

typedef void qp_bpf_handler(struct qp_bpf_item *item, void *data);

struct qp_bpf_queue *qp_bpf_queue_create(struct qp_bpf_programs *programs, GError **error);
void qp_bpf_queue_destroy(struct qp_bpf_queue *queue); /* accepts NULL */

/* Once the programs are attached. From then on it has every process's mappings, forks and ends. */
bool qp_bpf_queue_start(struct qp_bpf_queue *queue, GError **error);
/* Readable well before a ring is full. */
int qp_bpf_queue_fd(const struct qp_bpf_queue *queue);
/* Hands over all that happened before the call. */
void qp_bpf_queue_drain(struct qp_bpf_queue *queue, qp_bpf_handler *handler, void *data);
