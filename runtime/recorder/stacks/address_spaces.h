/* Which code lies where in each process, kept up to date from perf's records. */
#pragma once
#include "runtime/recorder/perf/rings.h"
#include "runtime/recorder/stacks/code_files.h"
#include "runtime/recorder/stacks/perf_map.h"

struct qp_code_range {
	uint64_t begin, end;
	struct qp_code_file *file; /* NULL if the code has none that can be read */
	uint64_t bias;
	struct qp_code_file *stand_in; /* for a file that is NULL */
};

struct qp_address_space {
	pid_t pid;
	GArray *ranges;      /* of struct qp_code_range, in order */
	GHashTable *threads; /* a set of tids */
	struct qp_perf_map *perf_map;
	struct qp_extent probe_page; /* the addresses of the kernel's own code for probes */
};

struct qp_address_spaces {
	GHashTable *by_pid;
	struct qp_code_files *files;
};

/* The event whose records qp_address_spaces_update() needs. */
#define QP_MAPPING_EVENT                                                                           \
	(struct perf_event_attr)                                                                   \
	{                                                                                          \
		QP_SOFTWARE_EVENT(DUMMY), .exclude_kernel = true, .mmap = true, .mmap2 = true,     \
			.task = true, .comm = true, .comm_exec = true                              \
	}

void qp_address_spaces_init(struct qp_address_spaces *spaces);
void qp_address_spaces_deinit(struct qp_address_spaces *spaces);

/* Call it once the event is open. The code of a target that has yet to exec is not of interest. */
void qp_address_spaces_add_target(struct qp_address_spaces *spaces,
				  const struct qp_source_target *target);
void qp_address_spaces_update(struct qp_address_spaces *spaces,
			      const struct qp_perf_record *record);
/* Reads /proc again, after records were lost. */
void qp_address_spaces_refresh(struct qp_address_spaces *spaces);

/* A process that is not known yet is read from /proc. */
struct qp_address_space *qp_address_spaces_get(struct qp_address_spaces *spaces, pid_t pid);
const struct qp_code_range *qp_address_space_find(const struct qp_address_space *space,
						  uint64_t address);
/* Of struct qp_perf_task, without parents. */
GArray *qp_address_spaces_threads(const struct qp_address_spaces *spaces);

/* Whether the record says that its thread has left all its calls: by an exec, or by its end. */
static inline bool qp_perf_record_ends_code(const struct qp_perf_record *record)
{
	return record->type == PERF_RECORD_EXIT ||
	       (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC);
}
