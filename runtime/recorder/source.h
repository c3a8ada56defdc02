/* What the recorder drains into the trace besides the hooks: perf events, samples, probes. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "common/loops.h"

struct qp_options;

struct qp_source_target {
	const struct qp_options *options;
	pid_t pid;           /* 0: no program */
	const GArray *pids;  /* all of an attach, which the sources will be told to follow */
	const char *program; /* the file that it runs, or will; NULL with no program */
	bool before_exec;    /* forked and asleep until the sources are open; else attached to */
	bool system_wide;
	bool scheduler_takes_samples; /* so that --sample needs no source of its own */
	char **environment; /* that a program is started with, before the methods change it */
	const char *folder; /* that it is started in; NULL: ours */
};

struct qp_source {
	const struct qp_source_ops *ops;
};

struct qp_source_ops {
	/* Emits all that happened before the call. Called at least every 50 ms. */
	void (*drain)(struct qp_source *source);
	void (*destroy)(struct qp_source *source);
	/* The rest is optional. */
	int (*fd)(struct qp_source *source); /* readable when a drain is due early */
	void (*set_paused)(struct qp_source *source, bool paused);
	/* Emits names again, for a snapshot or a late reader that lacks the start. */
	void (*repeat_definitions)(struct qp_source *source);
	/* A running process has joined the recording. */
	void (*follow)(struct qp_source *source, pid_t pid);
};

/* A way to profile programs that were not rebuilt, turned on by options of its own. */
struct qp_method {
	const GOptionEntry *options; /* added to `record` and `attach` */
	bool (*is_wanted)(void);     /* after the options are parsed */
	/* Before anything is started or overwritten; the pid is 0 for `record`. Optional. */
	bool (*check)(const struct qp_source_target *target, GError **error);
	/* Takes the program's environment and returns it changed. Optional. */
	char **(*prepare_environment)(char **environment);
	/* Called once the LTTng session runs. */
	struct qp_source *(*create)(const struct qp_source_target *target, GError **error);
	bool sees_calls; /* their starts and ends, and not only stacks */
};

#define QP_METHOD(method) QP_REGISTER(qp_methods, method)
