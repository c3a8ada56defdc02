/* What the hooks write in shared memory and in a QPROF_FILE. Little-endian, as the CPUs are. */
#pragma once
#include "tracepoints/packed/parse.h"

/* For the fields that one process writes while another reads. */
#define QP_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define QP_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define QP_ADD(field, value) __atomic_add_fetch(&(field), value, __ATOMIC_SEQ_CST)
#define QP_SWAP_IF(field, expected, value) __sync_bool_compare_and_swap(&(field), expected, value)

/* Blocks begin at multiples of this, with a magic number that packed bytes cannot hold. */
#define QP_BLOCK_ALIGNMENT 4096
#define QP_CHUNK_MAGIC 0xe3f071f1U
#define QP_PROCESS_MAGIC 0xf0f071f1U
#define QP_NAMES_MAGIC 0xeef071f1U /* laid out as a chunk, with definitions only */
#define QP_FILE_MAGIC "\x89qprof\r\n"
#define QP_SPOOL_MAGIC "\x89qspool\n"
#define QP_MAX_CHUNK_SIZE (256 * 1024)
#define QP_THREAD_NAME_SIZE 64

enum qp_batch_flag {
	QP_BATCH_BEGINS_CHUNK = 1, /* it can be decoded without those before it */
	QP_BATCH_SELF_SOURCE = 2,  /* the thread measures its own states */
	QP_BATCH_OWN_NAME = 4,     /* the name was given through qprof.h */
	QP_BATCH_LAST = 8,         /* the thread ended */
	QP_BATCH_REPEATED = 16,    /* sent before; it only tells late readers what is open */
};

/* Whose bytes a batch holds. A stream is one thread's bytes in one recording. */
struct qp_batch_header {
	uint64_t stream;
	uint64_t position; /* in the stream */
	uint64_t time_ns;  /* no event in the batch is earlier */
	uint64_t pid_ns;
	int32_t pid, tid;
	int32_t cpu; /* the thread's at `time_ns`, or -1 */
	uint32_t flags;
	char name[QP_THREAD_NAME_SIZE];
};

/* Where in its QPROF_FILE a block of the spool belongs. It is stored in one piece. */
struct qp_place {
	_Alignas(8) uint32_t index; /* in units of QP_BLOCK_ALIGNMENT; 0 if it has no place yet */
	uint32_t generation;        /* the place is void once the spool has another */
};

/* A run of one thread's bytes that begins with all that is needed to decode it. */
struct qp_chunk {
	uint32_t magic;
	uint32_t size; /* with this header */
	uint32_t used; /* of `bytes` */
	uint32_t session;
	union {
		uint64_t sequence;     /* in shared memory: among the chunks of the process */
		struct qp_place place; /* in a spool */
	};
	uint32_t checked; /* in a file: how many of the bytes the checksum covers */
	uint32_t checksum;
	struct qp_batch_header header;
	uint8_t bytes[];
};

/* Of the bytes, and of the parts of the header that never change. */
static inline uint32_t qp_batch_checksum(const struct qp_batch_header *header, const void *bytes,
					 size_t size)
{
	uint64_t seed = qp_packed_checksum(header, offsetof(struct qp_batch_header, flags), 0);
	return qp_packed_checksum(bytes, size, seed);
}

enum qp_process_state {
	QP_PROCESS_RUNNING,
	QP_PROCESS_EXITED,
	QP_PROCESS_STOPPED,  /* it runs on unrecorded: paused, or detached from */
	QP_PROCESS_REPLACED, /* by an exec */
	QP_PROCESS_DIED,     /* it ended with no word: a signal, or _exit() */
};

struct qp_process_block {
	uint32_t magic, size;
	int32_t pid;
	uint32_t state;
	uint64_t pid_ns;
	uint64_t time_ns; /* when it came into that state */
	uint64_t lost_events;
	int32_t status; /* if it exited */
};

/* A process's block in a QPROF_FILE or its spool. */
struct qp_file_process {
	struct qp_process_block block;
	uint64_t id; /* the same in each copy of the block; 0 if there are no copies */
	struct qp_place place;
};

/* As `end`: there is more in the spool, whose path follows at QP_SPOOL_PATH_OFFSET. */
#define QP_FILE_UNFINISHED UINT64_MAX
#define QP_SPOOL_PATH_OFFSET 256
#define QP_SPOOL_PATH_SIZE (QP_BLOCK_ALIGNMENT - QP_SPOOL_PATH_OFFSET)
#define QP_SPOOL_SUFFIX ".spool"
#define QP_FILE_RUNS 8

enum qp_file_flag {
	QP_FILE_RESTARTED = 1,     /* it was emptied, cut or moved while it was being written */
	QP_FILE_NEVER_STARTED = 2, /* the program was paused from its start to its end */
	QP_FILE_SANDBOX_FULL = 4,  /* a process under a seccomp filter found no more room */
};

struct qp_file_header {
	char magic[8];
	uint32_t version;
	uint32_t size;     /* of this block */
	uint64_t end;      /* of the last block */
	uint64_t epoch_ns; /* CLOCK_REALTIME less CLOCK_MONOTONIC */
	char host[72];
	uint64_t lost_events; /* here, since a full disk has no room for any other block */
	uint64_t id;          /* ties the file to its spool; 0 if it never had one */
	uint32_t flags;
	uint32_t run_count;
	uint64_t runs[QP_FILE_RUNS]; /* the last runs that wrote to it */
};

/*
 * A spool is the hidden file ".NAME.spool" that holds the blocks which are still changing. One
 * that was found without its file is set aside, with a dot and the id in hexadecimal added.
 */
struct qp_spool_header {
	char magic[8];
	uint64_t generation;        /* counts the times that the file was begun again */
	struct qp_file_header file; /* as it will be once the file is finished */
};

/* Takes only what changes, so that a damaged spool does not spoil a sound file. */
static inline void qp_file_header_update(struct qp_file_header *header,
					 const struct qp_spool_header *spool)
{
	header->end = spool->file.end;
	header->lost_events = spool->file.lost_events;
	header->flags = spool->file.flags;
}

static inline uint64_t qp_place_offset(struct qp_place place)
{
	return (uint64_t)place.index * QP_BLOCK_ALIGNMENT;
}

static inline bool qp_place_is_valid(struct qp_place place, const struct qp_spool_header *spool)
{
	return place.index && place.generation == spool->generation;
}
