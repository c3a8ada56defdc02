#include "analyzer/input/switch_reason.h"

/*
 * No mask reads prev_state on every kernel. A preempted thread shows as 0, or as the one bit above
 * that kernel's states; 64 and 128 mean "dead" on some kernels and a kind of sleep on the others.
 */
enum qp_switch_reason qp_switch_reason_of(GHashTable *exiting, int32_t tid, int64_t state)
{
	enum {
		UNINTERRUPTIBLE = 2,
		EXIT_BITS = 16 | 32,
		MAYBE_DEAD_BITS = 64 | 128,
		NO_LOAD = 1024
	};
	if (state == 0 || state == 256 || state == 1024 || state == 2048 || state == 4096)
		return QP_SWITCH_RUNNABLE;
	bool last = (state & (EXIT_BITS | MAYBE_DEAD_BITS)) && !(state & UNINTERRUPTIBLE) &&
		    g_hash_table_remove(exiting, GINT_TO_POINTER(tid));
	if (last || (state & EXIT_BITS))
		return QP_SWITCH_DEAD;
	return (state & UNINTERRUPTIBLE) && !(state & NO_LOAD) ? QP_SWITCH_UNINTERRUPTIBLE
							       : QP_SWITCH_SLEEP;
}
