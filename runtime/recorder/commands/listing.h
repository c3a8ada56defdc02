/* The processes that a user can choose from. */
#pragma once
#include <stdio.h>

#include "runtime/recorder/collector/collector.h"

struct qp_listed_process {
	pid_t pid;
	char *user, *name, *command;
	char *program; /* the last part of its first argument */
	enum qp_hooks_state hooks;
	bool debugged;
};

/* Of struct qp_listed_process: all that this user may profile, but for qprof-record itself. */
GPtrArray *qp_listing_create(bool only_with_hooks);
bool qp_listing_may_profile(pid_t pid);

const char *qp_listing_state_name(enum qp_hooks_state state);
void qp_listing_print(const GPtrArray *processes, FILE *stream);
