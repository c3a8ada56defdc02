/* The sessions of one relay that a URL asks for. For one thread at a time. */
#pragma once
#include "analyzer/live/snapshot.h"
#include "analyzer/symbols/symbolizer.h"

struct qp_relay;

/* Connects to nothing yet. */
struct qp_relay *qp_relay_create(const char *url, char **spans, GError **error);
void qp_relay_destroy(struct qp_relay *relay); /* accepts NULL */

/* Asks for its sessions, and opens the new ones. */
bool qp_relay_discover(struct qp_relay *relay, GError **error);
bool qp_relay_has_sessions(const struct qp_relay *relay);
/* Gives each session a turn, about this long in all. Returns whether more is waiting. */
bool qp_relay_read(struct qp_relay *relay, int64_t limit_us);
/* Rates span the last QP_RATES_READINGS snapshots. */
struct qp_snapshot *qp_relay_snapshot(struct qp_relay *relay, struct qp_symbolizer *symbolizer);
