/* Reads a model that is still being fed, and remembers enough of its past to give rates. */
#pragma once
#include "analyzer/live/snapshot.h"
#include "analyzer/reports/profile.h"

/* The readings that a rate spans. */
#define QP_TALLY_READINGS 5

struct qp_tally;

struct qp_tally *qp_tally_create(struct qp_model *model);
void qp_tally_destroy(struct qp_tally *tally);

/* A snapshot that tallies are added to. */
struct qp_tally_target {
	struct qp_snapshot *snapshot;
	const struct qp_profile *profile; /* of all the models, for names */
	GHashTable *rows;                 /* by function identity: its index in the snapshot */
};

/* Takes a reading. Call it at even intervals. */
void qp_tally_add(struct qp_tally *tally, const struct qp_tally_target *target);
