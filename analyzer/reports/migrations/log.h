/* What is gathered from one model. */
#pragma once
#include "analyzer/model/model.h"
#include "analyzer/model/observer.h"

/* Ping-pong is this many migrations in a row between two CPUs, with no longer stay between. */
#define QP_PING_PONG_MIGRATIONS 4
#define QP_PING_PONG_STAY_MS 100

struct qp_logged_migration {
	struct qp_migration migration;
	const char *const *host;
	bool ping_pong;
};

/* The complete calls of one function. */
struct qp_call_contrast {
	struct qp_durations migrated, stayed;
};

struct qp_ping_pong {
	int32_t cpus[2]; /* the lower first */
	uint64_t migrations, ready_ns;
	uint64_t stays, stay_ns; /* between two of those migrations */
};

struct qp_thread_moves {
	GArray *running_ns; /* of uint64_t, by CPU; or NULL */
	GArray *ping_pongs; /* one for each pair of CPUs; or NULL */
	uint64_t ready_ns;
	/* Its latest migrations that went to and fro, as places in the log, newest last. */
	guint streak[QP_PING_PONG_MIGRATIONS];
	uint64_t streak_length;
};

struct qp_migration_log {
	struct qp_model *model;
	GArray *migrations; /* of struct qp_logged_migration */
	GArray *contrasts;  /* of struct qp_call_contrast, by function; may be short */
	GArray *threads;    /* of struct qp_thread_moves, by thread; may be short */
};
