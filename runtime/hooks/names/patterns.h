/* Decides from the settings' patterns what becomes of a function or a block. */
#pragma once
#include "runtime/hooks/arena.h"
#include "runtime/hooks/names/module.h"

struct qp_verdict qp_patterns_judge(const struct qp_settings *settings, uintptr_t function);
/* The same for a function whose module is known. */
struct qp_verdict qp_patterns_judge_in(struct qp_module *module, const struct qp_settings *settings,
				       uintptr_t function);

/*
 * After a load, and before its code runs. If the patterns have arguments or source lines, waits a
 * limited time for the recorder to judge the new binaries. Without its answer they are not
 * compared.
 */
void qp_patterns_await_verdicts(void);
