/*
 * LTTng's daemons and traced programs make pages in /dev/shm to wait for each other, and never
 * remove them. These are the ones that a recording may have caused.
 */
#pragma once
#include <glib.h>

struct qp_wait_pages {
	int folder;          /* still the real one after a change of mount namespace */
	GPtrArray *leftover; /* the names that were there before, and unused */
};

void qp_wait_pages_note(struct qp_wait_pages *pages);
/* Removes those that are new and that nobody uses any more. */
void qp_wait_pages_sweep(struct qp_wait_pages *pages);
