/* Adds steps that the recording lacks but implies, such as a gap or the end of a thread. */
#pragma once
#include "analyzer/model/steps.h"

/* The thread's state is unknown since its last step, and then comes a step of this kind. */
struct qp_step_reader *qp_packed_script_break(enum qp_step_kind kind, uint64_t time_ns);
/* Takes a reader of steps long past, and reports only the stack that they end with. */
struct qp_step_reader *qp_packed_script_outcome(struct qp_step_reader *past, uint64_t time_ns);
