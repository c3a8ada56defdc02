/* The QPROF_* variables. */
#pragma once
#include "runtime/hooks/arena.h"
#include "runtime/hooks/system/clock.h"

struct qp_environment {
	const char *file; /* NULL if not set; valid only while the library starts */
	bool kernel_trace, start_paused;
	bool is_preloaded; /* LD_PRELOAD names this library */
	enum qp_clock_method method;
	int stop_signal, continue_signal; /* 0: none */
	struct qp_invitation invitation;  /* all zeroes if there is none */
	uint32_t recording_flags;
	struct qp_settings settings;
};

/* Fills in a zeroed struct. Says what is wrong with bad values, and exits for QPROF_HELP. */
void qp_environment_read(struct qp_environment *environment);
