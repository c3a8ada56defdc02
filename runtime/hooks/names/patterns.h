/* Decides from the settings' patterns what becomes of a function or a block. */
#pragma once
#include "runtime/hooks/arena.h"

struct qp_verdict qp_patterns_judge(const struct qp_settings *settings, uintptr_t function);
