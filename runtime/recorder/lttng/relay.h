/* The way to an lttng-relayd. LTTng says nothing when that link drops, so we hold one too. */
#pragma once
#include <stdint.h>

#include "common/error.h"

struct qp_relay_address {
	char host[256];
	uint16_t control_port, data_port;
	const char *path; /* the URL's end: empty, or from its slash on */
};

/* net://HOST[:CONTROL_PORT[:DATA_PORT]][/PATH], or net6://[ADDRESS] likewise. */
bool qp_relay_parse(const char *url, struct qp_relay_address *address, GError **error);
bool qp_relay_is_loopback(const struct qp_relay_address *address);

/* Tries both ports. Returns a socket that becomes readable when the link drops, or -1. */
int qp_relay_watch(const char *url, GError **error);
