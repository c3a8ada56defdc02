/* Durations as people write and read them. */
#pragma once
#include <stdint.h>

#include "common/error.h"

#define QP_US UINT64_C(1000)
#define QP_MS (1000 * QP_US)
#define QP_SECOND (1000 * QP_MS)

/* A number and one of ns, us, µs, ms, s, m, min, h or d. A bare number is seconds. */
bool qp_duration_parse(const char *text, uint64_t *ns, GError **error);

struct qp_duration_text {
	char text[24];
};

/* Three significant digits and a unit: "1.25ms". Use as `qp_duration_format(ns).text`. */
struct qp_duration_text qp_duration_format(uint64_t ns);
