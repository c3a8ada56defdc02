/* Reads a model that is still being fed, and remembers enough of its past to give rates. */
#pragma once
#include "analyzer/live/snapshot.h"
#include "analyzer/store/profile.h"

/* The readings that a rate spans. */
#define QP_RATES_READINGS 5

struct qp_rates;

struct qp_rates *qp_rates_create(struct qp_model *model);
void qp_rates_destroy(struct qp_rates *rates);

/* A snapshot that tallies are added to. */
struct qp_rates_target {
	struct qp_snapshot *snapshot;
	const struct qp_profile *profile; /* of all the models, for names */
	GHashTable *rows;                 /* by function identity: its index in the snapshot */
};

/* Takes a reading. Call it at even intervals. */
void qp_rates_add(struct qp_rates *rates, const struct qp_rates_target *target);
