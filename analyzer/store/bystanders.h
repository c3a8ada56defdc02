/* Tells the recorded program's threads from the others that the scheduler's events mention. */
#pragma once
#include "analyzer/store/profile.h"

/*
 * Deselects the other threads of each host on which `qprof record` or `attach` recorded a program,
 * unless the reading chose its own ids. Returns how many were listed until now.
 */
unsigned qp_profile_deselect_bystanders(const struct qp_profile *profile);
