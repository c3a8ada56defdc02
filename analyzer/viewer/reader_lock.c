#include "analyzer/viewer/reader_lock.h"

#include <stdatomic.h>

#include "analyzer/model/observer.h"

/* A long reading goes on for this long before it lets others in. */
#define SLICE_US (20 * G_TIME_SPAN_MILLISECOND)

/* Not a mutex alone: a reading goes on in another thread than the one that took the turn. */
static GMutex lock;
static GCond turn_ended;
static atomic_uint next_ticket, served_ticket;
static int64_t turn_began_us;

qp_reader_lock qp_reader_lock_take(void)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	for (unsigned ticket = next_ticket++; ticket != served_ticket;)
		g_cond_wait(&turn_ended, &lock);
	turn_began_us = g_get_monotonic_time();
	return true;
}

void qp_reader_lock_release(qp_reader_lock *turn G_GNUC_UNUSED)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	served_ticket++;
	g_cond_broadcast(&turn_ended);
}

void qp_reader_lock_yield(void)
{
	if (next_ticket - served_ticket > 1 && g_get_monotonic_time() - turn_began_us > SLICE_US) {
		qp_reader_lock_release(NULL);
		qp_reader_lock_take();
	}
}

static void let_others_in(void *unused G_GNUC_UNUSED, uint64_t time_ns G_GNUC_UNUSED)
{
	qp_reader_lock_yield();
}

void qp_reader_lock_share_while_reading(void *unused, struct qp_model *model)
{
	static const struct qp_observer observer = { .on_progress = let_others_in };
	qp_model_observe(model, &observer, unused);
}
