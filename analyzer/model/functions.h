/* The binaries and functions of a recording, each made once and valid as long as the table. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "analyzer/model/delays.h"
#include "analyzer/model/durations.h"
#include "analyzer/model/times.h"

#define QP_INHERITED_MARK " [inherited]"

struct qp_module {
	uint64_t key;
	/* Owned, and NULL until the trace gives them. */
	char *path, *build_id /* hexadecimal */, *debug_link;
	uint32_t debug_link_crc;
	GHashTable *recorded_names; /* private: see qp_module_recorded_name() */
};

enum qp_function_kind {
	QP_FUNCTION_CODE,
	QP_FUNCTION_LABEL, /* a named block, a mark or a counter */
};

struct qp_figures {
	struct qp_durations durations; /* of complete calls; its count is `calls` */
	struct qp_times total, self;
	uint64_t incomplete, migrations;
	uint64_t samples, self_samples; /* with it anywhere on the stack, and innermost */
	uint64_t callees;               /* calls that it made itself */
	/* The page faults that it took itself, and their time. */
	struct qp_faults faults;
	uint64_t fault_ns;
	/* What qprof took of `self`, beside the usual cost of the recorded calls. */
	uint64_t stalled_ns, excluded_calls, dropped_calls;
	/* The longest of the calls that had a stall in them, callees included. */
	struct qp_longest_call {
		uint64_t wall_ns, stalled_ns;
	} longest;
};

struct qp_function {
	struct qp_figures figures;
	/* Private to the call stack: spares it a look-up while one thread keeps calling. */
	uint64_t cached_epoch;
	struct qp_activity *cached_activity;
	uint64_t last_sample; /* private: the number of the last one that counted it */
	bool is_recorded;     /* a call of it was seen, so samples add nothing to its times */
	bool is_pair;         /* its calls are pairs of events, so they pass no hook */
	bool in_backtrace;    /* of a selected call */
	bool is_dropped;      /* by the overhead budget: no call of it is accounted */
	struct qp_drop {
		uint64_t calls, mean_ns; /* on which the hooks decided */
		uint64_t calls_read;     /* in the trace, from before that */
	} dropped;

	/*
	 * A call that a forked child took over is not the parent's call, nor a new one. It counts
	 * for a function of its own, which points back to the real one.
	 */
	struct qp_function *inherited_from;
	struct qp_function *inherited; /* private: see qp_functions_inherited() */

	uint32_t index; /* dense, from 0, in order of appearance */
	enum qp_function_kind kind;
	struct qp_module *module; /* NULL for labels, and if the trace has no map of binaries */
	uint64_t offset;          /* the ELF virtual address; with no module, the address */
	uint64_t address;         /* at run time, in the first process that called it */

	/* Owned. A label is born with its name; the symbolizer fills in the rest. */
	char *name, *file;
	uint32_t line;
	/* Where a ROS 2 callback's symbol ends, and any " [WHOSE IT IS]" begins; otherwise 0. */
	uint32_t owner_at;
	const char *unnamed_reason; /* interned; set while the address stands in for the name */
};

struct qp_functions;

struct qp_functions *qp_functions_create(void);
void qp_functions_destroy(struct qp_functions *functions);

/* These find the entry or make it. `key` is a qp_module_key(). */
struct qp_module *qp_functions_module(struct qp_functions *functions, uint64_t key);
struct qp_function *qp_functions_code(struct qp_functions *functions, struct qp_module *module,
				      uint64_t offset, uint64_t address);
struct qp_function *qp_functions_label(struct qp_functions *functions, const char *name);
struct qp_function *qp_functions_inherited(struct qp_functions *functions,
					   struct qp_function *function);

static inline const struct qp_function *qp_function_original(const struct qp_function *function)
{
	return function->inherited_from ? function->inherited_from : function;
}

/* Takes over the name and the source line of the original, which must have one, and marks the name.
 */
const char *qp_function_name_inherited(struct qp_function *inherited);

/* Moves a function that was known by its address alone into its module. */
void qp_functions_place(struct qp_functions *functions, struct qp_function *function,
			struct qp_module *module, uint64_t offset);

/* Of struct qp_function, by index. */
const GPtrArray *qp_functions_all(const struct qp_functions *functions);

/* From now on its calls are left out, and it loses the figures that it has. */
void qp_functions_drop(struct qp_functions *functions, struct qp_function *function,
		       struct qp_drop drop);
/* Of struct qp_function. */
const GPtrArray *qp_functions_dropped(const struct qp_functions *functions);

static inline uint64_t qp_function_calls_seen(const struct qp_function *dropped)
{
	return MAX(dropped->dropped.calls, dropped->dropped.calls_read);
}

/* The trace may describe a module at any time, also after its calls. NULL changes nothing. */
void qp_module_describe(struct qp_module *module, const char *path, const char *build_id);
void qp_module_record_name(struct qp_module *module, uint64_t offset, const char *symbol);
/* The symbol, not demangled, that the recording holds for an offset, or NULL. */
const char *qp_module_recorded_name(const struct qp_module *module, uint64_t offset);

void qp_figures_merge(struct qp_figures *into, const struct qp_figures *from);
void qp_figures_clear(struct qp_figures *figures);

/* Whether the times come from samples. */
static inline bool qp_figures_are_estimated(const struct qp_figures *figures)
{
	return !figures->durations.count && !figures->incomplete;
}

static inline bool qp_figures_are_empty(const struct qp_figures *figures)
{
	return !figures->durations.count && !figures->incomplete && !figures->samples &&
	       !qp_times_wall(&figures->total);
}
