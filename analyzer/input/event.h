/* Finds the handler of an event class, and where that handler's fields lie. */
#pragma once
#include "analyzer/input/dialect.h"

struct qp_event_layout {
	const bt_event_class *event_class; /* a reference, so that its address is not used again */
	const struct qp_handler *handler;  /* NULL: no dialect knows the event */
	unsigned dialect;
	const char *name; /* interned */
	bool may_be_mark; /* see user_events.h */
	struct qp_field_place {
		enum {
			QP_NOWHERE,
			QP_IN_PAYLOAD,
			QP_IN_SPECIFIC_CONTEXT,
			QP_IN_COMMON_CONTEXT
		} scope;
		bt_field_class_type type;
		uint64_t index;
	} fields[QP_FIELD_COUNT];
};

unsigned qp_dialect_count(void);
const struct qp_dialect *qp_dialect_at(unsigned index);

/* NULL if no dialect knows the event. `dialect` may be NULL. */
const struct qp_handler *qp_handler_of(const bt_event_class *event_class, unsigned *dialect);

struct qp_event_layout *qp_event_layout_create(const bt_event_class *event_class);
void qp_event_layout_destroy(struct qp_event_layout *layout);

/* The packet's `cpu_id`, or QP_NO_CPU. */
int32_t qp_packet_cpu(const bt_packet *packet);
