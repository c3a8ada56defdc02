/*
 * One thread's state. Only that thread touches it, and a signal handler that interrupts a hook does
 * not: `busy` says so, and calls/lock.c keeps the rule.
 */
#pragma once
#include "runtime/hooks/process/process.h"
#include "runtime/hooks/thread/stack.h"
#include "runtime/hooks/thread/tally.h"
#include "tracepoints/pace.h"

#define QP_CACHE_BUCKETS 4096
/* The functions of one thread that --late can follow at a time. */
#define QP_PACED 8
#define QP_SCRATCH_SIZE (64 * 1024)

/* What hooks.c does with a function on its own; any other value is the code of its entry. */
enum {
	QP_QUICK_NOTHING,
	QP_QUICK_HIDE
};

/* What is known of a function until the settings change; its slot, until the chunk ends. */
struct qp_known {
	uintptr_t function;
	uint16_t quick;
	uint16_t slot_plus_one;
	bool is_hidden, is_timed, is_kept;
	bool is_emitted : 1;
	bool entry_repeats : 1; /* its entry site lies in a loop */
};

enum qp_action_kind {
	QP_ACTION_ENTER,
	QP_ACTION_EXIT,
	QP_ACTION_END_BLOCK,
	QP_ACTION_MARK,
	QP_ACTION_COUNTER,
	QP_ACTION_TAG_INT,
	QP_ACTION_TAG_TEXT,
};

struct qp_action {
	enum qp_action_kind kind;
	uintptr_t function; /* or a label */
	uintptr_t sp;
	union {
		double value;
		int64_t number;
		const char *text; /* of at most QP_PACKED_MAX_TAG_TEXT bytes */
	};
	uint64_t ticks;           /* if it had to wait */
	uint32_t flags, scope;    /* of a block: see struct qp_frame */
	uintptr_t return_address; /* of a tag */
};

/* The thread's clocks at one moment, for the `self` source. */
struct qp_clock_sample {
	uint64_t wall_ns, cpu_ns, delay_ns;
};

struct qp_thread {
	/* All that the usual call needs. */
	uint32_t quick_gate;  /* the gate, while that call may take the quick path */
	uint32_t quick_ticks; /* and the longest time since the last event */
	/* The stack pointer of the hook at work, for which a signal handler's events wait. */
	uintptr_t busy;
	uint32_t waiting_count;
	uint32_t site_flags; /* for the frame of a site's function that is not kept */
	uint8_t *cursor, *quick_limit, *base;
	uint32_t *used;
	uint64_t last;     /* the ticks of the last event written */
	uint64_t deadline; /* of the anchor */
	struct qp_frame *quick_top_limit;
	uint64_t excluded; /* calls that the recording has yet to hear of */
	struct qp_stack stack;
	uint8_t *page_limit; /* `quick_limit`, but that is NULL while `excluded` is not 0 */

	struct qp_action *waiting;
	char (*waiting_texts)[QP_PACKED_MAX_TAG_TEXT + 1]; /* of their tags, by the same index */
	/* When and where the general way was entered. Its events get this time. */
	uint64_t event_ticks;
	int event_cpu;
	bool is_new; /* those two were read before this state was made */
	bool is_rehearsal;
	bool sets_tag; /* no usual cost stands for that work, so it is a stall however short */
	uint64_t work_ticks;     /* since when its work is not accounted for */
	uint64_t replayed_ticks; /* the time of an event that had to wait, while it is written */
	int saved_errno;
	unsigned destructor_rounds;

	/* What the gate last stood for. */
	uint32_t gate, session, pause_count, idle_count;
	const struct qp_writer *writer; /* NULL while the process is idle */
	bool is_recording, is_self_source, watches_cpu, has_listener;
	const struct qp_settings *settings;
	uint32_t era; /* names are told once in each */
	uint32_t notes_made;
	uint32_t paused_hooks;

	struct qp_origin origin;
	char name[QP_THREAD_NAME_SIZE];

	/* The stream. */
	uint64_t stream, position;
	uint8_t *limit;
	struct qp_chunk *chunk; /* NULL while events are dropped or go out singly */
	struct qp_chunk *copy;  /* in QPROF_FILE, while a recorder is attached */
	uint32_t chunk_index, chunk_size;
	uint32_t folded; /* bytes of the chunk */
	uint64_t fold_rate;
	uint64_t saved_ns; /* when its open chunk was last copied to a QPROF_FILE */
	uint64_t now, retry_at;
	uint32_t intact; /* the least depth since a gap began */
	bool is_in_gap;
	struct qp_calibration calibration;
	struct qp_anchor anchor;
	uint64_t anchor_ticks;

	struct qp_clock_sample reading;
	int cpu;

	/* The per-event route. */
	uint32_t event_gate;                  /* the gate, while a call may skip the general way */
	const struct qp_module *event_module; /* of the last event */
	struct qp_call_event call_event;      /* kept, as only its start changes */
	uint32_t timed_events;
	uint64_t event_cost_ns;

	struct qp_stack own_stack; /* while a fiber runs */
	uint64_t emitted_fiber;
	bool has_fibers;

	uint32_t paced_era;
	struct qp_paced {
		uintptr_t function;
		struct qp_pace pace;
	} paced[QP_PACED];

	uint32_t known_count, slot_count;
	const struct qp_module *slot_module;
	uint16_t known_at[QP_PACKED_SLOTS];
	/* Probing runs on past the last bucket, and never wraps. */
	struct qp_known known[QP_CACHE_BUCKETS + QP_PACKED_SLOTS];
	struct qp_tally tally;
	uint8_t scratch[QP_SCRATCH_SIZE];
};

/* Never NULL: a thread with no state of its own points at one that matches no gate. */
extern __thread struct qp_thread *qp_self
	__attribute__((tls_model("initial-exec"), visibility("hidden")));

/* From qprof_thread_name(), or empty. */
extern __thread char qp_own_name[QP_THREAD_NAME_SIZE]
	__attribute__((tls_model("initial-exec"), visibility("hidden")));

/*
 * Set while the thread runs LTTng-UST's code, which may call functions that the program has
 * replaced. Those are not the program's calls, and are only counted.
 */
extern __thread struct qp_own_work {
	bool is_under_way;
	uint32_t hooks;
} qp_own_work __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* What qp_self points at until the thread's first event, and after its end. */
extern struct qp_thread qp_no_thread __attribute__((visibility("hidden")));

/* Brings `name` up to date, and the header of the open chunk. */
void qp_thread_update_name(struct qp_thread *thread);
/* Of enum qp_batch_flag. */
uint32_t qp_thread_flags(const struct qp_thread *thread);
