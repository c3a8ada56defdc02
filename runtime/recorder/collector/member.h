/*
 * One recorded process. It can write anything in its arena at any time, so each value is read
 * once, and checked before it is used as a size or an index.
 */
#pragma once
#include "runtime/hooks/arena.h"
#include "runtime/recorder/collector/collector.h"
#include "runtime/recorder/collector/emitter.h"

struct qp_member;

/* Takes the descriptor, also when it fails. */
struct qp_member *qp_member_create(int fd, GError **error);
/* Gives back the chunks' memory. */
void qp_member_destroy(struct qp_member *member);

struct qp_control *qp_member_control(struct qp_member *member);
/* As the recorder sees it. 0 if it is gone, or joined from another PID namespace. */
pid_t qp_member_pid(const struct qp_member *member);
/* Whether its hooks have found no verdicts for a binary since this was last asked. */
bool qp_member_lacks_verdicts(struct qp_member *member);
/* For a process that did not ask to be recorded. */
void qp_member_begin_session(struct qp_member *member, pid_t pid, bool paused);
/* The hooks stop at their next event. A last drain gets all before that. */
void qp_member_end_session(struct qp_member *member);

/* Adds to the totals. Returns false once the process has ended or called exec. */
bool qp_member_drain(struct qp_member *member, struct qp_emitter *emitter,
		     struct qp_collector_totals *totals);
/* Sends each thread's present chunk again. */
void qp_member_repeat(struct qp_member *member, struct qp_emitter *emitter);
