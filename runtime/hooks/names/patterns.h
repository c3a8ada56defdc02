/* Decides from the settings' patterns what becomes of a function or a block. */
#pragma once
#include "runtime/hooks/arena.h"

struct qp_verdict {
	bool is_hidden;
	uint64_t slow_ns; /* a call that lasts longer is reported; 0: none is */
};

struct qp_verdict qp_patterns_judge(const struct qp_settings *settings, uintptr_t function);
