/* Decides from the settings' patterns what becomes of a function or a block. */
#pragma once
#include "runtime/hooks/arena.h"
#include "runtime/hooks/names/module.h"

struct qp_verdict qp_patterns_judge(const struct qp_settings *settings, uintptr_t function);
/* The same for a function whose module is known. */
struct qp_verdict qp_patterns_judge_in(struct qp_module *module, const struct qp_settings *settings,
				       uintptr_t function);

/*
 * After a load, and before its code runs. If the patterns have arguments or source lines, has the
 * recorder judge the new binaries, and waits a limited time for that. A real-time thread waits only
 * at the start of its program. Until the answer comes, those details are not compared.
 */
void qp_patterns_request_verdicts(bool is_start);
