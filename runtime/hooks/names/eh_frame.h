/* Reads a loaded binary's tables for exceptions. The unwinder's own search can take a lock. */
#pragma once
#include "runtime/hooks/names/cfa_rule.h"
#include "runtime/hooks/names/module.h"

/* Where the function that holds the address begins, or 0 if the tables do not say. */
uintptr_t qp_eh_frame_function_at(const struct qp_module *module, uintptr_t address);
/* The rule at the call that returns there. False if the tables do not say. */
bool qp_eh_frame_rule_at_call(uintptr_t return_address, struct qp_cfa_rule *rule);

/* What a function does when an exception passes, by its tables. Each includes the one before. */
enum qp_handling {
	QP_HANDLES_NOTHING,
	QP_MAY_CLEAN_UP,
	QP_MAY_CATCH,
};

/* QP_MAY_CATCH if the tables cannot be read. */
enum qp_handling qp_eh_frame_handling(uintptr_t function);
