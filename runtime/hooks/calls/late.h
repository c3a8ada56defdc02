/* The trigger --late: counts the cycles that begin late, for the recorder to see. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* At the entry of a function that the option names, before its frame is pushed. */
void qp_late_check(struct qp_thread *thread, uintptr_t function, uint64_t now_ns,
		   uint64_t limit_ns);
