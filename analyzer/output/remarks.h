/* What a reader must know beside the figures. Each list is of sentences; the caller unrefs it. */
#pragma once
#include "analyzer/store/profile.h"

/* Damage, loss and missing names: for standard error. */
GPtrArray *qp_profile_warnings(const struct qp_profile *profile);
void qp_profile_warn(const struct qp_profile *profile);

/* What the source cannot tell, how the program ended, what the hooks cost: for under a table. */
GPtrArray *qp_profile_footnotes(const struct qp_profile *profile);

/* "died of SIGSEGV", or with no signal "exited with status 1". The caller frees it. */
char *qp_ending_text(int signal, int status);

/* One line on what was recorded, and how. The caller frees it. */
char *qp_profile_heading(const struct qp_profile *profile);

/* Fails, with the reason, if the profile has no thread and no function at all. */
bool qp_profile_check_not_empty(const struct qp_profile *profile, GError **error);
bool qp_profile_check_has_functions(const struct qp_profile *profile, GError **error);
/* Why there is no function, and the remedy. */
const char *qp_profile_why_no_functions(const struct qp_profile *profile);
