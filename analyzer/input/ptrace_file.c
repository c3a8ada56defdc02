#include "analyzer/input/ptrace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Sums of two of these stay within babeltrace2's range of times. */
#define MAX_TIME_NS (UINT64_C(1) << 62)
#define CHUNK_ROOM (QP_MAX_CHUNK_SIZE - sizeof(struct qp_chunk))

static const char cut_short[] =
	"The file is cut short; the calls in its missing end are not counted.";
static const char spoiled[] =
	"Parts of the file are damaged and were left out; their calls are not counted.";

struct entry {
	uint64_t time_ns, offset;
	uint64_t stream;
	struct qp_process_block *process; /* owned if there is no chunk */
	bool is_chunk;
	const char *damage;
};

struct qp_ptrace_file {
	int fd;
	struct qp_file_header header;
	GArray *entries;
	struct qp_chunk *chunk; /* the last one read, with room for a terminator */
};

static bool read_at(const struct qp_ptrace_file *file, void *into, size_t size, uint64_t offset)
{
	return pread(file->fd, into, size, (off_t)offset) == (ssize_t)size;
}

static bool has_magic(const struct qp_file_header *header)
{
	return memcmp(header->magic, QP_FILE_MAGIC, sizeof(header->magic)) == 0;
}

bool qp_ptrace_file_is_one(const char *path)
{
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return false;
	struct qp_ptrace_file file = { .fd = open(path, O_RDONLY | O_CLOEXEC) };
	if (file.fd < 0)
		return false;
	bool is_one =
		read_at(&file, &file.header, sizeof(file.header), 0) && has_magic(&file.header);
	close(file.fd);
	return is_one;
}

static bool is_plausible(const struct qp_chunk *chunk)
{
	return chunk->used <= CHUNK_ROOM && chunk->checked <= chunk->used &&
	       chunk->header.time_ns < MAX_TIME_NS;
}

/* The program may still be writing, so the header is read first and only once. */
static bool load_chunk(struct qp_ptrace_file *file, uint64_t offset)
{
	struct qp_chunk *chunk = file->chunk;
	if (!read_at(file, chunk, sizeof(*chunk), offset) || !is_plausible(chunk) ||
	    !read_at(file, chunk->bytes, chunk->used, offset + sizeof(*chunk)))
		return false;
	chunk->bytes[chunk->used] = '\0';
	chunk->header.name[sizeof(chunk->header.name) - 1] = '\0';
	return strlen((const char *)chunk->bytes) == chunk->used &&
	       (!chunk->checked ||
		qp_batch_checksum(&chunk->header, chunk->bytes, chunk->checked) == chunk->checksum);
}

static uint64_t key_of(int32_t pid, uint64_t pid_ns)
{
	return pid_ns << 32 | (uint32_t)pid;
}

struct scan {
	GHashTable *processes; /* the latest with each id */
	uint64_t block_end;    /* of the last block, whose unused part may hold anything */
	bool is_spoiled;
};

/* Returns how many bytes need no more looking at. Only `used` is trusted for that. */
static size_t scan_block(struct qp_ptrace_file *file, struct scan *scan, uint64_t offset)
{
	union {
		struct qp_chunk chunk;
		struct qp_process_block process;
		char bytes[2 * sizeof(struct qp_chunk)];
	} block = { 0 };
	read_at(file, &block, sizeof(block), offset);
	struct entry entry = { .offset = offset };
	if (block.chunk.magic == QP_CHUNK_MAGIC && is_plausible(&block.chunk)) {
		const struct qp_batch_header *header = &block.chunk.header;
		uint64_t key = key_of(header->pid, header->pid_ns);
		entry = (struct entry){ header->time_ns, offset, header->stream,
					g_hash_table_lookup(scan->processes, &key),
					.is_chunk = true };
		g_array_append_val(file->entries, entry);
		scan->block_end = offset + MIN(block.chunk.size, QP_MAX_CHUNK_SIZE);
		return sizeof(block.chunk) + block.chunk.used;
	}
	if (block.process.magic == QP_PROCESS_MAGIC) {
		uint64_t key = key_of(block.process.pid, block.process.pid_ns);
		entry.process = g_memdup2(&block.process, sizeof(block.process));
		entry.process->time_ns = 0;
		g_hash_table_insert(scan->processes, g_memdup2(&key, sizeof(key)), entry.process);
		g_array_append_val(file->entries, entry);
	} else if (offset >= scan->block_end) {
		/* A block that was taken just before a crash has at most a header. */
		scan->is_spoiled |= block.chunk.magic || block.bytes[sizeof(block.chunk)];
	}
	return 1;
}

/* A process ends with its last event, which is in the last chunk of one of its threads. */
static void time_endings(struct qp_ptrace_file *file)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
	bool has_writers = flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	flock(file->fd, LOCK_UN);
	for (guint i = file->entries->len; i--;) {
		struct entry *entry = &g_array_index(file->entries, struct entry, i);
		struct qp_process_block *process = entry->process;
		if (!entry->is_chunk) {
			entry->time_ns = process->time_ns;
			if (process->state == QP_PROCESS_RUNNING && !has_writers)
				process->state = QP_PROCESS_DIED;
		} else if (process && g_hash_table_add(seen, &entry->stream) &&
			   load_chunk(file, entry->offset)) {
			uint64_t end_ns = qp_packed_end_ns(file->chunk->bytes, file->chunk->used);
			process->time_ns = MAX(process->time_ns, entry->time_ns + 1);
			process->time_ns = MAX(process->time_ns, end_ns < MAX_TIME_NS ? end_ns : 0);
		}
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* Entries with no time of their own must not stretch the recording back to the boot. */
static void sort_entries(GArray *entries)
{
	g_array_sort(entries, compare_entries);
	for (guint i = entries->len; i-- > 1;) {
		struct entry *later = &g_array_index(entries, struct entry, i);
		if (!later[-1].time_ns)
			later[-1].time_ns = later->time_ns;
	}
}

static void add_damage(struct qp_ptrace_file *file, const char *damage)
{
	struct entry entry = { .damage = damage };
	g_array_append_val(file->entries, entry);
}

static void add_loss(struct qp_ptrace_file *file)
{
	struct entry entry = { .process = g_new0(struct qp_process_block, 1) };
	entry.process->lost_events = file->header.lost_events;
	g_array_append_val(file->entries, entry);
}

static void index_blocks(struct qp_ptrace_file *file, uint64_t size)
{
	struct scan scan = { .processes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
								NULL) };
	for (uint64_t offset = QP_BLOCK_ALIGNMENT; offset < size;) {
		size_t seen = scan_block(file, &scan, offset);
		offset += (seen + QP_BLOCK_ALIGNMENT - 1) / QP_BLOCK_ALIGNMENT * QP_BLOCK_ALIGNMENT;
	}
	g_hash_table_destroy(scan.processes);
	time_endings(file);
	if (size % QP_BLOCK_ALIGNMENT || scan.block_end > size || file->header.end > size)
		add_damage(file, cut_short);
	if (scan.is_spoiled)
		add_damage(file, spoiled);
	if (file->header.lost_events)
		add_loss(file);
	sort_entries(file->entries);
}

static bool check_header(struct qp_ptrace_file *file, const char *path, uint64_t *size,
			 GError **error)
{
	struct stat status;
	if (file->fd < 0 || fstat(file->fd, &status) != 0)
		return qp_fail(error, "cannot read %s: %s", path, g_strerror(errno));
	if (!read_at(file, &file->header, sizeof(file->header), 0) || !has_magic(&file->header))
		return qp_fail(
			error,
			"%s is %s: give the folder of a trace, or a file that a program wrote "
			"with QPROF_FILE set",
			path, status.st_size ? "not a recording" : "empty");
	if (file->header.version > QP_PACKED_VERSION)
		return qp_fail(
			error,
			"%s is in format %u, newer than this qprof reads (%d): upgrade qprof", path,
			file->header.version, QP_PACKED_VERSION);
	file->header.host[sizeof(file->header.host) - 1] = '\0';
	if (file->header.epoch_ns >= MAX_TIME_NS)
		file->header.epoch_ns = 0;
	/* After the header, since a program that still runs makes the file grow. */
	*size = fstat(file->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
	return true;
}

struct qp_ptrace_file *qp_ptrace_file_open(const char *path, GError **error)
{
	struct qp_ptrace_file *file = g_new0(struct qp_ptrace_file, 1);
	file->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	file->chunk = g_malloc(QP_MAX_CHUNK_SIZE + 1);
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint64_t size = 0;
	if (!check_header(file, path, &size, error)) {
		qp_ptrace_file_close(file);
		return NULL;
	}
	index_blocks(file, size);
	return file;
}

void qp_ptrace_file_close(struct qp_ptrace_file *file)
{
	if (!file)
		return;
	for (guint i = 0; i < file->entries->len; i++) {
		const struct entry *entry = &g_array_index(file->entries, struct entry, i);
		if (!entry->is_chunk)
			g_free(entry->process);
	}
	g_array_unref(file->entries);
	g_free(file->chunk);
	if (file->fd >= 0)
		close(file->fd);
	g_free(file);
}

const struct qp_file_header *qp_ptrace_file_header(const struct qp_ptrace_file *file)
{
	return &file->header;
}

size_t qp_ptrace_file_count(const struct qp_ptrace_file *file)
{
	return file->entries->len;
}

struct qp_ptrace_item qp_ptrace_file_read(struct qp_ptrace_file *file, size_t index)
{
	const struct entry *entry = &g_array_index(file->entries, struct entry, index);
	struct qp_ptrace_item item = { QP_PTRACE_DAMAGE, entry->time_ns,
				       .text = entry->damage ? entry->damage : spoiled };
	if (entry->is_chunk && load_chunk(file, entry->offset)) {
		item.kind = QP_PTRACE_BATCH;
		item.header = file->chunk->header;
		item.header.flags =
			(item.header.flags & ~QP_BATCH_REPEATED) | QP_BATCH_BEGINS_CHUNK;
		item.text = (const char *)file->chunk->bytes;
		item.size = file->chunk->used;
	} else if (!entry->is_chunk && entry->process) {
		item.kind = QP_PTRACE_PROCESS;
		item.process = *entry->process;
		item.process.time_ns = entry->time_ns;
	}
	return item;
}
