/*
 * The local programs that captures have launched. One outlives its recorder if that dies or the
 * next capture starts, and then nothing else can end it, as it has no terminal. Not thread-safe.
 */
#pragma once
#include <jansson.h>

#include "common/error.h"

struct qp_launched_programs *qp_launched_programs_create(void);
void qp_launched_programs_destroy(struct qp_launched_programs *programs);

/* Call it while the id is still the program's. */
void qp_launched_programs_add(struct qp_launched_programs *programs, int pid, const char *subject);
void qp_launched_programs_forget(struct qp_launched_programs *programs, int pid);

/* Those that still run, but for `except_pid`, as [{"pid", "subject"}]. */
json_t *qp_launched_programs_json(struct qp_launched_programs *programs, int except_pid);
bool qp_launched_programs_kill(struct qp_launched_programs *programs, int pid, GError **error);
void qp_launched_programs_signal(struct qp_launched_programs *programs, int except_pid, int number);
