/* Shared by the two halves of the Perfetto format: slices, and the scheduler's events. */
#pragma once
#include "analyzer/output/exports/timeline.h"
#include "perfetto.pb-c.h"

struct qp_perfetto {
	FILE *out;
	const struct qp_tracks *tracks;
	GByteArray *bytes;
	bool has_packets;
	GHashTable *described_pids;
	struct qp_perfetto_switches *switches;
};

void qp_perfetto_write(struct qp_perfetto *perfetto, Pf__Packet *packet);

struct qp_perfetto_switches *qp_perfetto_switches_create(void);
void qp_perfetto_switches_destroy(struct qp_perfetto_switches *switches);
void qp_perfetto_on_span(void *perfetto, struct qp_track_host *host, const struct qp_span *span);
void qp_perfetto_on_cpu_span(void *perfetto, struct qp_track_host *host,
			     const struct qp_cpu_span *span);
void qp_perfetto_flush_switches(struct qp_perfetto *perfetto);
