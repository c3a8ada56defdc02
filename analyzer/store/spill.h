/*
 * Bytes that are appended once and read often. All but the latest few MiB go to a file with no
 * name, which is what bounds the store's memory.
 */
#pragma once
#include <stdint.h>

#include "common/error.h"

struct qp_spill;

struct qp_spill *qp_spill_create(void);
void qp_spill_destroy(struct qp_spill *spill);

/* Returns their offset. A failure is kept for qp_spill_check(). */
uint64_t qp_spill_append(struct qp_spill *spill, const void *bytes, size_t size);
bool qp_spill_check(const struct qp_spill *spill, GError **error);

/* Reads what one append wrote. Once appending is over, any thread may. */
bool qp_spill_read(const struct qp_spill *spill, uint64_t offset, void *bytes, size_t size);
