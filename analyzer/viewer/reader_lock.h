/*
 * Neither babeltrace2's set-up nor the symbolizer may be used by two threads at once, so those that
 * read a trace or name its functions take turns, in the order in which they came.
 */
#pragma once
#include "analyzer/model/model.h"

typedef bool qp_reader_lock;
qp_reader_lock qp_reader_lock_take(void);
void qp_reader_lock_release(qp_reader_lock *turn);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_reader_lock, qp_reader_lock_release)

/* For the holder: lets those that wait have their turns, if this one has been long. */
void qp_reader_lock_yield(void);

/* Until the end of the block. */
#define QP_HOLD_READER_LOCK() g_auto(qp_reader_lock) turn G_GNUC_UNUSED = qp_reader_lock_take()

/*
 * A qp_prepare_model that lets others have their turn in the middle of a long reading, so that it
 * holds up no short one. The reading must not be a parallel one.
 */
void qp_reader_lock_share_while_reading(void *unused, struct qp_model *model);
