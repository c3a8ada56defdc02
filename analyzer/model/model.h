/*
 * The correlation engine for one recording of one host. Records go in, roughly in order; figures
 * build up in its functions and threads, and observers see each call and wait as it ends.
 * All times are nanoseconds since the epoch, on the trace's clock.
 */
#pragma once
#include "analyzer/model/records.h"

struct qp_model;
struct qp_observer;

/* Weakest first. */
enum qp_scheduler {
	QP_SCHEDULER_NONE,
	QP_SCHEDULER_SELF,
	QP_SCHEDULER_PERF_SWITCH,
	QP_SCHEDULER_PERF,
	QP_SCHEDULER_BPF,
	QP_SCHEDULER_LTTNG,
};

/* What is known of the recording as a whole. Input fills it in, but for the last group. */
struct qp_facts {
	char *host;                  /* owned */
	enum qp_scheduler scheduler; /* set through qp_model_use_scheduler() */
	uint64_t scheduler_pid_ns;   /* whose ids the scheduler's records hold; at first the root */
	uint64_t lost_events;
	uint64_t lost_scheduler_events; /* a part of those */
	const char *clock; /* interned: what the hooks read, for people; NULL if not known */
	struct qp_hook_costs costs;
	const char *command;      /* interned: what was recorded; NULL if not known */
	const char *why_no_calls; /* interned: as the recorder found; NULL if not known */
	bool is_filtered;         /* only chosen functions were recorded */
	bool has_sites;           /* the program was built with `qprof cc` */
	/* Set by whoever can read the trace twice, and called once if functions may be dropped. */
	void (*look_ahead)(void *data, struct qp_model *model);
	void *look_ahead_data;
	struct qp_sample_facts {
		uint64_t taken, truncated, polled;
		/* Stacks that lack their outer callers though the copy was large enough. */
		uint64_t cut_by_probe, cut_in_generated_code, cut_without_rules;
	} sampling;
	bool has_run_delays; /* switch-ins tell the kernel's run-queue delay */
	/* The recorder looked for CPU limits, and for whatever else its source can tell. */
	bool has_details;
	bool has_deadlines;
	bool damaged; /* a part could not be read; a note says which */
	/* Set by whoever reads a trace twice: see input/chunk_index.h. The first reading fills it.
	 */
	struct qp_chunk_index *chunk_index;
	uint64_t skips_until_ns;            /* 0 in that reading */
	const struct qp_skeleton *skeleton; /* if that is what is read */
	struct qp_symbolizer *symbolizer; /* finds the inlined functions of samples; may be NULL */

	uint64_t first_ns;         /* of the whole recording: where relative times count from */
	uint64_t begin_ns, end_ns; /* of what was accounted */
	bool has_chosen_end;       /* the selection has an end */
	bool has_wakeups, has_interrupts, has_syscalls, has_steps;
	bool has_faults, has_kernel_time, has_senders;
	bool has_pairs, has_user_marks;
	uint32_t cpu_count;
	uint64_t samples; /* of selected threads */
};

struct qp_bound {
	enum {
		QP_BOUND_NONE,
		QP_BOUND_ABSOLUTE,
		QP_BOUND_RELATIVE
	} kind;
	uint64_t ns;
};

/* What is accounted. All zeroes is everything. A call that crosses a bound is incomplete. */
struct qp_selection {
	const GArray *pids, *tids; /* of int32_t, or NULL; they must outlive the model */
	struct qp_bound begin, end;
	char **spans; /* the words of --span, or NULL; they must outlive the model too */
};

struct qp_model *qp_model_create(const struct qp_selection *selection);
void qp_model_destroy(struct qp_model *model); /* accepts NULL */

/* Before the first record. The observer must outlive the model. */
void qp_model_observe(struct qp_model *model, const struct qp_observer *observer, void *data);

/* A hint, for speed: on_call may skip calls shorter than this. It may change at any time. */
void qp_model_skip_calls_under(struct qp_model *model, uint64_t duration_ns);
/* Another, for a reading that needs only stacks: the functions' figures may then lack calls. */
void qp_model_skip_figures(struct qp_model *model);

/* Queues a copy. Records with one time keep their order. */
void qp_model_add(struct qp_model *model, const struct qp_record *record);
/* Accounts up to this time: the caller knows that nothing earlier is still to come. */
void qp_model_advance(struct qp_model *model, uint64_t time_ns);
/* Accounts the rest, and ends what is still open. */
void qp_model_finish(struct qp_model *model);
/* True once the selection's end has passed, so that reading can stop. */
bool qp_model_is_past_end(const struct qp_model *model);

/* The strongest source that is named wins. */
void qp_model_use_scheduler(struct qp_model *model, enum qp_scheduler scheduler);
const char *qp_scheduler_name(enum qp_scheduler scheduler);

/* Something the user must know to trust the figures. Repeats are dropped. */
void qp_model_note(struct qp_model *model, const char *format, ...) G_GNUC_PRINTF(2, 3);
const GPtrArray *qp_model_notes(const struct qp_model *model); /* of char */

/* Of struct qp_self_part, which stay the model's. The caller frees the list. */
GList *qp_model_self_parts(const struct qp_model *model);

/* Whether any observer would see the tags of such an event. */
bool qp_model_wants_tags(const struct qp_model *model, enum qp_user_event_kind kind);

const struct qp_selection *qp_model_selection(const struct qp_model *model);
struct qp_facts *qp_model_facts(struct qp_model *model);
struct qp_functions *qp_model_functions(struct qp_model *model);
/* Of struct qp_thread, by index: ended and unselected ones too, but no idle task. */
const GPtrArray *qp_model_threads(const struct qp_model *model);
/* Of struct qp_cpu_limit, by index. */
const GPtrArray *qp_model_limits(const struct qp_model *model);
/* Whether later waits show that the lock that was waited for then is a barrier or a condition. */
bool qp_model_lock_was_counter(const struct qp_model *model, int32_t pid, uint64_t lock,
			       uint64_t time_ns);
/* Whether a cgroup has counted throttled time, which explains waits that ended before. */
bool qp_model_has_throttled_count(const struct qp_model *model);

/*
 * For a reader that looks before the end: what the selected threads have in the calls and the
 * state that they are still in. Add it to the figures, which hold only what has ended.
 */
struct qp_call;
struct qp_thread;
void qp_model_visit_open_calls(struct qp_model *model,
			       void (*visit)(void *data, const struct qp_call *call), void *data);
struct qp_times qp_model_thread_times(const struct qp_model *model, const struct qp_thread *thread);
/*
 * For a model with no observer that is fed for days: frees the threads that ended some time ago,
 * but for those that are keys of `wanted`. The others get new indexes.
 */
void qp_model_prune_threads(struct qp_model *model, GHashTable *wanted);
