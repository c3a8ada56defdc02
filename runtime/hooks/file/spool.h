/*
 * The spool: a hidden file beside the QPROF_FILE, which the processes map. It holds what they
 * share, and each block for as long as it changes, so that a crash loses nothing. Nobody shortens
 * it.
 *
 * Each process that uses it holds a shared lock. So whoever gets the exclusive lock is alone, and
 * whatever is in the spool then was left behind.
 */
#pragma once
#include <limits.h>

#include "runtime/hooks/file/io.h"

/* Slots are 4 KiB, 8 KiB and so on, up to QP_MAX_CHUNK_SIZE. */
#define QP_SLOT_SIZES 7
#define QP_FREE_SLOTS 64
#define QP_SAVED_NAMES 256

/* The first block. */
struct qp_spool {
	struct qp_spool_header header;
	uint64_t end;

	/* Of the QPROF_FILE: see output.c. */
	struct qp_file_id file_id;
	uint64_t next_place;
	uint64_t broken_ns;
	uint32_t writers;
	uint32_t ignores_path;

	/* See slots.c. Both are in units of QP_BLOCK_ALIGNMENT, and 0 is none. */
	uint32_t room;
	uint32_t free_slots[QP_SLOT_SIZES][QP_FREE_SLOTS];

	uint32_t saved_names[QP_SAVED_NAMES]; /* checksums of blocks that need not be saved again */
};

/* NULL until a spool is first locked. It stays mapped from then on. */
extern struct qp_spool *qp_spool __attribute__((visibility("hidden")));

enum qp_spool_finding {
	QP_SPOOL_NEW,       /* the lock is exclusive, and the spool is empty */
	QP_SPOOL_ABANDONED, /* the lock is exclusive */
	QP_SPOOL_IN_USE,    /* the lock is shared */
};

/*
 * Opens, locks and maps the spool of the file at `path`, whose status is `file`. Returns a finding
 * or an error, which is -EAGAIN while another process has the spool to itself. It never waits.
 * The spool is in /tmp if it cannot be beside the file, or `may_be_beside` is false.
 */
int qp_spool_lock(const char *path, const struct stat *file, bool may_be_beside);
/* Lets others in. The shared lock passes to forked children, and needs no descriptor. */
int qp_spool_share(void);
/* Gives up the shared lock. True if that was the last one, and the lock is now exclusive. */
bool qp_spool_leave(void);
/* These end an exclusive lock. */
void qp_spool_unlock(void);
void qp_spool_remove(void);
void qp_spool_set_aside(void);

const char *qp_spool_path(void);
int qp_spool_descriptor(void);
/* False after a chroot(), for one. */
bool qp_spool_is_at_its_path(void);
bool qp_spool_can_be_opened(void);
/* For what cannot be kept beside the file: a path in /tmp, to which a suffix can be added. */
char *qp_spool_put_fallback(char *at, const char *path);

/* Keeps the chunk's definitions for a file that is begun again. It overwrites the chunk. */
void qp_spool_save_names(struct qp_chunk *chunk);

/* Calls `visit` with each block that has this magic number, mapped, until it returns an error. */
int qp_spool_for_each(uint32_t magic, int (*visit)(int fd, void *block), int fd);
