/* What a host's streams say apart from their events: clocks, CPUs, and where events are missing. */
#pragma once
#include "analyzer/input/dialect.h"

struct qp_stream {
	const bt_stream *raw; /* a reference */
	unsigned roles;       /* a bit for each qp_event_role that its events can have */
	int32_t cpu;
	int64_t skew_ns;  /* from its clock's origin to the model's time */
	uint64_t last_ns; /* of its last event, or the edge of a packet */
	bool has_packet, discarding;
};

struct qp_streams {
	struct qp_model *model;
	GHashTable *by_raw;
	struct qp_stream *latest; /* that was looked up, or NULL */
	bool has_clock;
	int64_t clock_offset_ns; /* the first stream's, which all take */
	int64_t least_skew_ns;
	uint64_t first_event_ns; /* 0 before it */
	uint64_t watermark_ns;   /* up to which late producers have delivered */
	uint64_t punctual_ns;    /* of the last event in a stream whose records are not late */
	unsigned late_count;     /* open streams whose records come late */
	GPtrArray *undecided;    /* streams that may yet turn out to have a gap since last_ns */
	GArray *end_gaps;        /* of records, which matter only if another event follows */
};

void qp_streams_init(struct qp_streams *streams, struct qp_model *model);
void qp_streams_deinit(struct qp_streams *streams);

struct qp_stream *qp_streams_get(struct qp_streams *streams, const bt_stream *raw);
void qp_streams_add_role(struct qp_streams *streams, struct qp_stream *stream,
			 enum qp_event_role role);
/* Any message but an event. */
void qp_streams_consume(struct qp_streams *streams, const bt_message *message);
void qp_streams_see_event(struct qp_streams *streams, struct qp_stream *stream, uint64_t time_ns);
void qp_streams_end(struct qp_streams *streams, struct qp_stream *stream, bool broken);

/* How far the model may go once messages up to this time from the origin were seen. */
uint64_t qp_streams_horizon(const struct qp_streams *streams, int64_t from_origin_ns);

static inline uint64_t qp_stream_time(const struct qp_stream *stream, int64_t from_origin_ns)
{
	int64_t time_ns = 0;
	if (__builtin_add_overflow(from_origin_ns, stream->skew_ns, &time_ns) || time_ns < 1)
		return 1;
	return (uint64_t)time_ns;
}
