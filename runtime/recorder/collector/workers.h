/* Threads that help to drain a busy program on a machine with many CPUs. */
#pragma once
#include <glib.h>

struct qp_workers;

/* How many this machine gets. With 1 there are none beside the caller. */
unsigned qp_workers_count(void);

/* The threads are started by the first task. */
struct qp_workers *qp_workers_create(GFunc work, void *data);
void qp_workers_destroy(struct qp_workers *workers);

/* Where no thread can be started, the caller does the task. */
void qp_workers_add(struct qp_workers *workers, void *task);
/* Returns when every task is done. */
void qp_workers_wait(struct qp_workers *workers);
