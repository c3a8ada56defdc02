/*
 * Loads the BPF programs and attaches them. Nothing is pinned, so the kernel removes them all when
 * the recorder ends, however it ends.
 */
#pragma once
#include <linux/perf_event.h>
#include <sys/types.h>

#include "common/error.h"
#include "runtime/recorder/bpf/shared.h"

struct qp_bpf_programs {
	int cpu_count;             /* all that are possible */
	struct qp_bpf_cpu *layout; /* what `cpus` starts as */
	/* In memory that the programs share, once they are attached. */
	struct qp_bpf_settings *settings;
	struct qp_bpf_cpu *cpus;
	struct qp_bpf_event *events;
	struct qp_bpf_bucket *buckets;
	int rings_map;

	/* The rest is private. */
	struct bpf_object *object;
	GThread *loader;
	GPtrArray *links;
	GArray *cpu_events;
};

/* Quick, and comes first. The error names what is missing. */
bool qp_bpf_programs_check(GError **error);

/* Begins to load them, in a thread, since the verifier takes longer than LTTng's set-up. */
struct qp_bpf_programs *qp_bpf_programs_create(GError **error);
/* Waits for that thread. They write nothing until `settings->is_on`. */
bool qp_bpf_programs_attach(struct qp_bpf_programs *programs, GError **error);
void qp_bpf_programs_destroy(struct qp_bpf_programs *programs); /* accepts NULL */

/* Makes each sample of the event such a trigger. An offline CPU is left out. */
bool qp_bpf_programs_attach_event(struct qp_bpf_programs *programs, enum qp_bpf_trigger trigger,
				  struct perf_event_attr event, pid_t tid, int cpu, GError **error);
/* The kernel ends a CPU's events when it goes offline. This opens them on each that is back. */
bool qp_bpf_programs_follow_cpus(struct qp_bpf_programs *programs, GError **error);
