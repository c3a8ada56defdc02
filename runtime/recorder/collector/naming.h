/*
 * Does for a process what its hooks cannot, if it has not read a binary's names: it names the
 * functions that the hooks ask about, and keeps the verdicts of the patterns in the arena.
 */
#pragma once
#include "runtime/recorder/collector/traced_process.h"

struct qp_naming;

/* Borrows all three. The patterns that select something are added to `matched`. */
struct qp_naming *qp_naming_create(const struct qp_settings *settings, struct qp_emitter *emitter,
				   struct qp_pattern_set *matched);
void qp_naming_destroy(struct qp_naming *naming);

/* Before an idle process is woken, so that its first call is judged right. */
bool qp_naming_add_process(struct qp_naming *naming, pid_t pid, GError **error);
/* Before the settings' patterns become these. Changes nothing when it fails. */
bool qp_naming_set_patterns(struct qp_naming *naming, struct qp_patterns patterns, GError **error);
/* Puts the verdicts in the arena, for the next gate. Returns false if there are none to put. */
bool qp_naming_give_verdicts(const struct qp_naming *naming, struct qp_traced_process *process);

/* Reads the names of the process's binaries, if the patterns may hide some of their functions. */
void qp_naming_prepare_to_hide(struct qp_naming *naming, struct qp_traced_process *process);
/* False too if the binary was not judged. */
bool qp_naming_hides(const struct qp_naming *naming, uint64_t key, uint64_t offset);

/*
 * After the process's drain. `lacks_binary` is whether it has asked for verdicts. Returns whether
 * they have changed, for all processes.
 */
bool qp_naming_answer(struct qp_naming *naming, struct qp_traced_process *process,
		      bool lacks_binary);
