/*
 * Tells which explanations are of one incident. Two are if they overlap in time, and are about
 * the same thread, or one spent much of its time waiting for a thread that the other involves.
 */
#pragma once
#include "analyzer/query/why.h"

struct qp_incidents *qp_incidents_create(void);
void qp_incidents_destroy(struct qp_incidents *incidents);
typedef struct qp_incidents qp_incidents;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_incidents, qp_incidents_destroy)

/* Returns the number of the explanation's incident, which counts from 0. */
guint qp_incidents_add(struct qp_incidents *incidents, const struct qp_why *why, bool *is_new);
