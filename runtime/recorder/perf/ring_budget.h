/*
 * Shares out the memory that the kernel lets one user lock for perf's rings. Each set of rings
 * leaves an equal part for those that are still to be opened.
 */
#pragma once
#include "runtime/recorder/perf/rings.h"

/* So many sets of rings are about to be opened. */
void qp_ring_budget_expect(unsigned sets);
/* Chooses each lane's size on one CPU, a power of two, and counts it as spent on `cpus` of them. */
void qp_ring_budget_take(const struct qp_ring_layout *lanes, int count, unsigned cpus,
			 size_t *sizes);
/* For sizes that qp_ring_budget_take() chose. */
void qp_ring_budget_give_back(const size_t *sizes, int count);
/* The least that a lane can work with. */
size_t qp_ring_smallest_size(const struct qp_ring_layout *lane);
