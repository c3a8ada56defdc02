/* A dialect turns the events of one tracer or provider into the model's records. */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "analyzer/model/model.h"
#include "common/loops.h"

struct qp_host;

struct qp_event {
	struct qp_host *host;
	struct qp_model *model;
	void *state;      /* the dialect's, one for each host */
	const char *name; /* interned */
	int tag;          /* of the handler that matched */
	uint64_t time_ns;
	/* Add it to a CLOCK_MONOTONIC reading in the payload to get a time for the model. */
	uint64_t clock_offset_ns;
	int32_t cpu; /* the stream's, or QP_NO_CPU */
	const bt_event *raw;
	const struct qp_event_layout *layout;
};

#define QP_MAX_FIELDS 16

/* Fields that any event may have, and that no handler need list. They say where it happened. */
enum {
	QP_FIELD_PID = QP_MAX_FIELDS,
	QP_FIELD_TID,
	QP_FIELD_PID_NS,
	QP_FIELD_THREAD_NAME,
	QP_FIELD_CPU,
	QP_FIELD_COUNT
};

/* What a gap in a stream that can hold the event means. */
enum qp_event_role {
	QP_ROLE_OTHER,
	QP_ROLE_SCHEDULER, /* the model is given a QP_RECORD_SCHEDULER_GAP */
	QP_ROLE_FUNCTION,  /* the model is given a QP_RECORD_FUNCTION_GAP */
	QP_ROLE_PAIR,      /* the model is given a QP_RECORD_USER_GAP */
	/* Records come late: the model is held back from the stream's start to a watermark. */
	QP_ROLE_WATERMARK,
};

/* Before a field's name: the handler takes no event that lacks the field. */
#define QP_NEEDED "!"

struct qp_handler {
	const char *event; /* a name, or a pattern with `*`; the first match wins */
	void (*handle)(const struct qp_event *event);
	/* Looked up once for each event class: in the payload, then in the context. */
	const char *fields[QP_MAX_FIELDS];
	int tag;
	enum qp_event_role role;
};

struct qp_dialect {
	const struct qp_handler *handlers; /* up to one with no event */
	/* All optional. `finish` comes before the model's, `destroy` after its last reader's. */
	void *(*create)(struct qp_model *model);
	void (*finish)(void *state, struct qp_model *model);
	void (*destroy)(void *state);
};

#define QP_DIALECT(dialect) QP_REGISTER(qp_dialects, dialect)

/* `field` indexes the handler's `fields`. A missing field, or one of another type, is 0 or NULL. */
bool qp_event_has(const struct qp_event *event, int field);
int64_t qp_event_integer(const struct qp_event *event, int field);
double qp_event_real(const struct qp_event *event, int field);
/* Valid during the handler only. `length` may be NULL. */
const char *qp_event_string(const struct qp_event *event, int field, size_t *length);
/* The same, but never NULL. */
const char *qp_event_text(const struct qp_event *event, int field);
size_t qp_event_array_length(const struct qp_event *event, int field);
int64_t qp_event_array_integer(const struct qp_event *event, int field, size_t index);

/* Whether the version in `field` is one that this qprof reads. If not, it leaves a note. */
bool qp_event_is_readable(const struct qp_event *event, int field, int newest_version);

/* A record with the event's time and CPU. */
static inline struct qp_record qp_event_record(const struct qp_event *event,
					       enum qp_record_kind kind)
{
	return (struct qp_record){ .time_ns = event->time_ns, .kind = kind, .cpu = event->cpu };
}

/* The same, of the thread that the event's contexts name. With none, that is the CPU's thread. */
struct qp_record qp_event_thread_record(const struct qp_event *event, enum qp_record_kind kind);

/*
 * The producer has delivered all of its records up to this time. The model waits for the slowest
 * producer; QP_WATERMARK_DONE retires one.
 */
#define QP_WATERMARK_DONE UINT64_MAX
void qp_host_set_watermark(struct qp_host *host, uint64_t producer, uint64_t time_ns);

/* Shared by the host's dialects: see user_events.h and address_map.h. */
struct qp_user_events *qp_host_user_events(struct qp_host *host);
struct qp_address_map *qp_host_addresses(struct qp_host *host);
