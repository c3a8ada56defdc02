/*
 * Survives the failed assertions and faults with which babeltrace2 meets some damage. Only one in
 * its own code, inside a guarded call on this thread, is caught. Any other, such as qprof's, the
 * allocator's or a signal from outside, ends the process as it would without the guard.
 */
#pragma once
#include <stdbool.h>

/* For messages: the reason why a guarded call failed. */
#define QP_BT_CRASHED "babeltrace2 crashed while decoding it"

/*
 * Returns false if babeltrace2 crashed in `call`. The graph that it worked on must then never be
 * released, and the iterator never be used again.
 */
bool qp_bt_call_guarded(void (*call)(void *data), void *data);
