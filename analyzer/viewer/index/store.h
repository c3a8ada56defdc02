/* Bytes that are appended once and read often, in a file with no name. */
#pragma once
#include <stdint.h>

#include "common/error.h"

struct qp_store;

struct qp_store *qp_store_create(void);
void qp_store_destroy(struct qp_store *store);

/* Returns their offset. A failure is kept for qp_store_check(). */
uint64_t qp_store_append(struct qp_store *store, const void *bytes, size_t size);
bool qp_store_check(const struct qp_store *store, GError **error);

/* Reads what one append wrote. Once appending is over, any thread may. */
bool qp_store_read(const struct qp_store *store, uint64_t offset, void *bytes, size_t size);
