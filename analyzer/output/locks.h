/* Names a lock. The caller frees each text. */
#pragma once
#include "analyzer/query/locks.h"
#include "analyzer/symbols/symbolizer.h"

/* The variable that holds it, or NULL. */
char *qp_lock_symbol(struct qp_symbolizer *symbolizer, const struct qp_lock *lock);
/* "pose_lock in process 41", or else what is known of it. */
char *qp_lock_text(struct qp_symbolizer *symbolizer, const struct qp_lock *lock);
