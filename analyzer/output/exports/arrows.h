/*
 * The arrows from wakers to the threads that they woke. A viewer ties each end of an arrow to the
 * slice around it, so an arrow waits until both slices have ended, and is drawn only if both were.
 */
#pragma once
#include "analyzer/model/observer.h"

struct qp_arrows;

typedef void qp_draw_arrow(void *data, const struct qp_thread *waker, const struct qp_thread *woken,
			   uint64_t time_ns);

struct qp_arrows *qp_arrows_create(qp_draw_arrow *draw, void *data);
void qp_arrows_destroy(struct qp_arrows *arrows); /* accepts NULL */

void qp_arrows_add(struct qp_arrows *arrows, const struct qp_thread *waker,
		   const struct qp_thread *woken, uint64_t time_ns);
/* For every span of every thread. */
void qp_arrows_pass_span(struct qp_arrows *arrows, const struct qp_span *span, bool is_drawn);
