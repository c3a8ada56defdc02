/*
 * The names of the binaries of processes that have read none themselves, as one that was idle
 * until an attach. Binaries are known by their key, so those of a parent serve its children too.
 */
#pragma once
#include <sys/types.h>

#include "common/error.h"
#include "runtime/hooks/verdicts.h"

struct qp_symbol_store;

struct qp_symbol_store *qp_symbol_store_create(void);
void qp_symbol_store_destroy(struct qp_symbol_store *store);

/* Reads what the process has mapped. Returns whether any binary was new. */
bool qp_symbol_store_add_process(struct qp_symbol_store *store, pid_t pid);
bool qp_symbol_store_has(const struct qp_symbol_store *store, uint64_t key);

/*
 * The names to record for a function that was called, or NULL. Adds the patterns that select it to
 * `matched`. Valid as long as the store.
 */
const char *qp_symbol_store_name_call(struct qp_symbol_store *store, uint64_t key, uint64_t offset,
				      struct qp_patterns patterns, struct qp_pattern_set *matched);

/*
 * Judges every function, into zeroed `verdicts`. Nothing will tell whether a hidden one is called,
 * so the patterns that select it are added to `matched` at once. Fails if the verdicts do not fit.
 */
bool qp_symbol_store_judge(const struct qp_symbol_store *store, struct qp_patterns patterns,
			   struct qp_verdicts *verdicts, struct qp_pattern_set *matched,
			   GError **error);
