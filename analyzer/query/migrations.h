/* Where the threads of each host changed their CPU, and what that adds up to. */
#pragma once
#include "analyzer/store/host_store.h"

/* Ping-pong is this many migrations in a row between two CPUs, with no longer stay between. */
#define QP_PING_PONG_MIGRATIONS 4
#define QP_PING_PONG_STAY_MS 100

struct qp_listed_migration {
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
};

struct qp_host_migrations {
	struct qp_model *model;
	struct qp_host_store *store;
	GArray *migrations; /* of struct qp_listed_migration, thread by thread */
	GArray *contrasts;  /* of struct qp_call_contrast, by function; may be short */
	GArray *threads;    /* of struct qp_thread_moves, by thread; may be short */
};

/* Of struct qp_host_migrations. It is the data of the next, which is a qp_prepare_model. */
GPtrArray *qp_migrations_create(void);
void qp_migrations_prepare(void *hosts, struct qp_model *model);
/* Fills them in, once the models have finished. */
bool qp_migrations_finish(const GPtrArray *hosts, GError **error);
