#include "analyzer/input/profile_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/input/profile_spool.h"
#include "common/numbers.h"

/* Sums of two of these stay within babeltrace2's range of times. */
#define MAX_TIME_NS (UINT64_C(1) << 62)
#define CHUNK_ROOM (QP_MAX_CHUNK_SIZE - sizeof(struct qp_chunk))

static const char cut_short[] =
	"The file is cut short; the calls in its missing end are not counted.";
static const char spoiled[] =
	"Parts of the file are damaged and were left out; their calls are not counted.";
static const char restarted[] =
	"The file was emptied, cut or moved while the program ran, so an earlier part of the "
	"recording is missing from it.";
static const char lacks_spool[] =
	"The last calls are missing: the file was rotated while the program ran, or was parted "
	"from "
	"the hidden file .NAME" QP_SPOOL_SUFFIX " that holds them. Keep the two in one folder.";

static const char sandbox_full[] =
	"After the program installed a seccomp filter, the room that was reserved for its calls "
	"ran "
	"out. Record fewer with QPROF_EXCLUDE or QPROF_MIN_DURATION, or use 'qprof record'.";

/* Tells the chunks of a recording apart. */
struct chunk_key {
	uint64_t stream, position;
};

struct entry {
	uint64_t time_ns;
	int kind;                      /* of its item */
	uint64_t offset, spool_offset; /* 0 where it has no copy */
	struct chunk_key key;
	struct qp_process_block *process; /* owned by the entry of the process */
	const char *damage;
};

struct qp_profile_file {
	int fd;
	struct qp_file_header header;
	struct qp_profile_spool spool;
	GArray *entries;
	struct qp_chunk *chunk; /* the last one read, with room for a terminator */
};

/* The start of a block. */
struct block {
	uint64_t offset, spool_offset;
	union {
		struct qp_chunk chunk;
		struct qp_file_process process;
		char bytes[sizeof(struct qp_chunk) + 1];
	};
};

static bool read_at(int fd, void *into, size_t size, uint64_t offset)
{
	return pread(fd, into, size, (off_t)offset) == (ssize_t)size;
}

static uint64_t size_of(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static bool has_magic(const struct qp_file_header *header)
{
	return memcmp(header->magic, QP_FILE_MAGIC, sizeof(header->magic)) == 0;
}

bool qp_profile_file_is_one(const char *path)
{
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return false;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	struct qp_file_header header;
	bool is_one = read_at(fd, &header, sizeof(header), 0) && has_magic(&header);
	close(fd);
	return is_one;
}

static bool is_plausible(const struct qp_chunk *chunk)
{
	return chunk->used <= CHUNK_ROOM && chunk->checked <= chunk->used &&
	       chunk->header.time_ns < MAX_TIME_NS;
}

static bool read_chunk_header(int fd, uint64_t offset, struct chunk_key key, struct qp_chunk *chunk)
{
	return offset && read_at(fd, chunk, sizeof(*chunk), offset) && chunk->magic &&
	       is_plausible(chunk) && chunk->header.stream == key.stream &&
	       chunk->header.position == key.position;
}

/* The program may still be writing, so the header is read first and only once. */
static bool read_chunk(int fd, uint64_t offset, struct chunk_key key, struct qp_chunk *chunk)
{
	if (!read_chunk_header(fd, offset, key, chunk) ||
	    !read_at(fd, chunk->bytes, chunk->used, offset + sizeof(*chunk)))
		return false;
	chunk->bytes[chunk->used] = '\0';
	chunk->header.name[sizeof(chunk->header.name) - 1] = '\0';
	return strlen((const char *)chunk->bytes) == chunk->used &&
	       (!chunk->checked ||
		qp_batch_checksum(&chunk->header, chunk->bytes, chunk->checked) == chunk->checksum);
}

/* A running program moves a full chunk to the file, and uses its room in the spool again. */
static bool load_chunk(struct qp_profile_file *file, const struct entry *entry)
{
	struct qp_chunk afterwards;
	if (read_chunk(file->spool.fd, entry->spool_offset, entry->key, file->chunk) &&
	    read_chunk_header(file->spool.fd, entry->spool_offset, entry->key, &afterwards))
		return true;
	return read_chunk(file->fd, entry->offset, entry->key, file->chunk);
}

static uint64_t key_of(int32_t pid, uint64_t pid_ns)
{
	return pid_ns << 32 | (uint32_t)pid;
}

struct scan {
	GHashTable *processes;   /* the latest with each pid */
	GHashTable *process_ids; /* from an id to the process's block */
	GHashTable *chunks;      /* from the bytes of a key to the index of its entry */
	uint64_t block_end;      /* of the last block, whose unused part may hold anything */
	bool is_spoiled;
};

static bool is_chunk(const struct block *block)
{
	return (block->chunk.magic == QP_CHUNK_MAGIC || block->chunk.magic == QP_NAMES_MAGIC) &&
	       is_plausible(&block->chunk);
}

static bool is_process(const struct block *block)
{
	return block->process.block.magic == QP_PROCESS_MAGIC;
}

/* Returns where the next block may begin. Only `used` is trusted for that. */
static uint64_t read_block(int fd, uint64_t offset, struct block *block)
{
	*block = (struct block){ 0 };
	read_at(fd, block->bytes, sizeof(block->bytes), offset);
	size_t seen = is_chunk(block) ? sizeof(block->chunk) + block->chunk.used : 1;
	return offset + (seen + QP_BLOCK_ALIGNMENT - 1) / QP_BLOCK_ALIGNMENT * QP_BLOCK_ALIGNMENT;
}

/* Of the copies of a block, the one that is added last is the newest. */
static void add_chunk(struct qp_profile_file *file, struct scan *scan, const struct block *block)
{
	const struct qp_batch_header *header = &block->chunk.header;
	uint64_t pid = key_of(header->pid, header->pid_ns);
	struct entry entry = { header->time_ns,
			       QP_PROFILE_ITEM_BATCH,
			       block->offset,
			       block->spool_offset,
			       { header->stream, header->position },
			       .process = g_hash_table_lookup(scan->processes, &pid) };
	g_autoptr(GBytes) key = g_bytes_new(&entry.key, sizeof(entry.key));
	gpointer index;
	if (block->chunk.magic == QP_NAMES_MAGIC) {
		entry.kind = QP_PROFILE_ITEM_DEFINITIONS;
	} else if (g_hash_table_lookup_extended(scan->chunks, key, NULL, &index)) {
		struct entry *earlier =
			&g_array_index(file->entries, struct entry, GPOINTER_TO_UINT(index));
		earlier->offset = block->offset ? block->offset : earlier->offset;
		earlier->spool_offset = block->spool_offset;
		return;
	} else if (file->header.id) {
		g_hash_table_insert(scan->chunks, g_steal_pointer(&key),
				    GUINT_TO_POINTER(file->entries->len));
	}
	g_array_append_val(file->entries, entry);
}

static void add_process(struct qp_profile_file *file, struct scan *scan, const struct block *block)
{
	const uint64_t *id = &block->process.id;
	struct qp_process_block *process = *id ? g_hash_table_lookup(scan->process_ids, id) : NULL;
	if (!process) {
		process = g_new(struct qp_process_block, 1);
		struct entry entry = { .kind = QP_PROFILE_ITEM_PROCESS, .process = process };
		g_array_append_val(file->entries, entry);
		g_hash_table_insert(scan->process_ids, g_memdup2(id, sizeof(*id)), process);
	}
	*process = block->process.block;
	process->time_ns = 0;
	uint64_t pid = key_of(process->pid, process->pid_ns);
	g_hash_table_insert(scan->processes, g_memdup2(&pid, sizeof(pid)), process);
}

static void scan_file(struct qp_profile_file *file, struct scan *scan, uint64_t end)
{
	struct block block;
	for (uint64_t offset = QP_BLOCK_ALIGNMENT, next; offset < end; offset = next) {
		next = read_block(file->fd, offset, &block);
		block.offset = offset;
		if (is_chunk(&block)) {
			add_chunk(file, scan, &block);
			scan->block_end = offset + MIN(block.chunk.size, QP_MAX_CHUNK_SIZE);
		} else if (is_process(&block)) {
			add_process(file, scan, &block);
		} else if (offset >= scan->block_end) {
			/* A block that was taken just before a crash has at most a header. */
			scan->is_spoiled |= block.chunk.magic || block.bytes[sizeof(block.chunk)];
		}
	}
}

/* Its processes come first. Chunks that were begun since its header was read are left out. */
static GArray *list_spool(const struct qp_profile_spool *spool)
{
	GArray *processes = g_array_new(FALSE, FALSE, sizeof(struct block));
	g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(struct block));
	struct block block;
	/* The room of a sandboxed program is mostly a hole. */
	for (off_t offset = QP_BLOCK_ALIGNMENT;
	     (offset = lseek(spool->fd, offset, SEEK_DATA)) > 0;) {
		uint64_t start = (uint64_t)offset / QP_BLOCK_ALIGNMENT * QP_BLOCK_ALIGNMENT;
		offset = (off_t)read_block(spool->fd, start, &block);
		block.spool_offset = start;
		if (is_chunk(&block) && qp_place_is_valid(block.chunk.place, &spool->header))
			block.offset = qp_place_offset(block.chunk.place);
		if (is_process(&block))
			g_array_append_val(processes, block);
		else if (is_chunk(&block) &&
			 (!block.offset || block.offset < spool->header.file.end))
			g_array_append_val(chunks, block);
	}
	return g_array_append_vals(processes, chunks->data, chunks->len);
}

static bool has_writers(const struct qp_profile_file *file)
{
	if (file->header.id)
		return file->spool.has_writers;
	/* A file with no spool is locked itself. */
	bool is_locked = flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	flock(file->fd, LOCK_UN);
	return is_locked;
}

/* Returns whether a process has no known end. Only its spool would tell if it died. */
static bool settle_states(struct qp_profile_file *file)
{
	bool are_dead = file->header.end != QP_FILE_UNFINISHED && !has_writers(file);
	bool has_running = false, has_any = false;
	for (guint i = 0; i < file->entries->len; i++) {
		const struct entry *entry = &g_array_index(file->entries, struct entry, i);
		if (entry->kind != QP_PROFILE_ITEM_PROCESS)
			continue;
		if (entry->process->state == QP_PROCESS_RUNNING && are_dead)
			entry->process->state = QP_PROCESS_DIED;
		has_running |= entry->process->state == QP_PROCESS_RUNNING;
		has_any = true;
	}
	return has_running || !has_any;
}

/* A process ends with its last event, which is in the last chunk of one of its threads. */
static void time_endings(struct qp_profile_file *file)
{
	g_autoptr(GHashTable) last = g_hash_table_new(g_int64_hash, g_int64_equal);
	for (guint i = 0; i < file->entries->len; i++) {
		struct entry *entry = &g_array_index(file->entries, struct entry, i);
		const struct entry *rival = g_hash_table_lookup(last, &entry->key.stream);
		if (entry->kind == QP_PROFILE_ITEM_BATCH &&
		    (!rival || rival->key.position <= entry->key.position))
			g_hash_table_insert(last, &entry->key.stream, entry);
	}
	for (guint i = file->entries->len; i--;) {
		struct entry *entry = &g_array_index(file->entries, struct entry, i);
		struct qp_process_block *process = entry->process;
		if (!process)
			continue;
		if (entry->kind == QP_PROFILE_ITEM_PROCESS) {
			entry->time_ns = process->time_ns;
		} else if (g_hash_table_lookup(last, &entry->key.stream) == entry &&
			   load_chunk(file, entry)) {
			uint64_t end_ns = qp_packed_end_ns(file->chunk->bytes, file->chunk->used);
			process->time_ns = MAX(process->time_ns, entry->time_ns + 1);
			process->time_ns = MAX(process->time_ns, end_ns < MAX_TIME_NS ? end_ns : 0);
		}
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return a->time_ns > b->time_ns ? 1 : -1;
	/* The spool holds a stream's chunks in any order. */
	uint64_t a_place = a->kind == QP_PROFILE_ITEM_PROCESS ? UINT64_MAX : a->key.position;
	uint64_t b_place = b->kind == QP_PROFILE_ITEM_PROCESS ? UINT64_MAX : b->key.position;
	return qp_smaller_first(a_place, b_place);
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

static void add_damage(struct qp_profile_file *file, const char *damage)
{
	struct entry entry = { .kind = QP_PROFILE_ITEM_DAMAGE, .damage = damage };
	g_array_append_val(file->entries, entry);
}

static void add_loss(struct qp_profile_file *file)
{
	struct entry entry = { .kind = QP_PROFILE_ITEM_PROCESS,
			       .process = g_new0(struct qp_process_block, 1) };
	entry.process->lost_events = file->header.lost_events;
	g_array_append_val(file->entries, entry);
}

static void add_warnings(struct qp_profile_file *file, const struct scan *scan, uint64_t size,
			 bool has_running)
{
	const struct qp_file_header *header = &file->header;
	bool is_alone = header->end == QP_FILE_UNFINISHED;
	if (header->flags & QP_FILE_RESTARTED)
		add_damage(file, restarted);
	if (size && (size % QP_BLOCK_ALIGNMENT || scan->block_end > size ||
		     (!is_alone && header->end > size)))
		add_damage(file, cut_short);
	if (is_alone && has_running)
		add_damage(file, lacks_spool);
	if (header->flags & QP_FILE_SANDBOX_FULL)
		add_damage(file, sandbox_full);
	if (scan->is_spoiled)
		add_damage(file, spoiled);
	if (header->lost_events)
		add_loss(file);
}

/* A block moves from the spool to the file, so in this order none is missed. */
static void index_blocks(struct qp_profile_file *file)
{
	struct scan scan = {
		.processes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.process_ids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.chunks = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						(GDestroyNotify)g_bytes_unref, NULL),
	};
	g_autoptr(GArray) spooled = list_spool(&file->spool);
	uint64_t size = size_of(file->fd);
	scan_file(file, &scan, file->spool.has_writers ? MIN(size, file->header.end) : size);
	for (guint i = 0; i < spooled->len; i++) {
		const struct block *block = &g_array_index(spooled, struct block, i);
		(is_process(block) ? add_process : add_chunk)(file, &scan, block);
	}
	g_hash_table_destroy(scan.processes);
	g_hash_table_destroy(scan.process_ids);
	g_hash_table_destroy(scan.chunks);
	bool has_running = settle_states(file);
	time_endings(file);
	add_warnings(file, &scan, size, has_running);
	sort_entries(file->entries);
}

/* The spool has the header as it is now, also of a file that was emptied since it was written. */
static void open_spool(struct qp_profile_file *file, const char *path)
{
	char noted[QP_SPOOL_PATH_SIZE + 1] = "";
	bool is_empty = !size_of(file->fd);
	if (is_empty)
		file->spool = qp_profile_spool_open(path, NULL, 0);
	else if (has_magic(&file->header) && file->header.end == QP_FILE_UNFINISHED &&
		 pread(file->fd, noted, QP_SPOOL_PATH_SIZE, QP_SPOOL_PATH_OFFSET) >= 0)
		file->spool = qp_profile_spool_open(path, noted, file->header.id);
	if (file->spool.fd < 0)
		return;
	qp_file_header_update(&file->header, &file->spool.header);
	if (is_empty) {
		file->header = file->spool.header.file;
		file->header.flags |= QP_FILE_RESTARTED;
	}
}

static bool read_header(struct qp_profile_file *file, const char *path, GError **error)
{
	if (file->fd < 0 || pread(file->fd, &file->header, sizeof(file->header), 0) < 0)
		return qp_fail(error, "cannot read %s: %s", path, g_strerror(errno));
	open_spool(file, path);
	/* The last writer may have finished the file meanwhile. */
	if (file->header.end == QP_FILE_UNFINISHED)
		read_at(file->fd, &file->header, sizeof(file->header), 0);
	if (!has_magic(&file->header))
		return qp_fail(
			error,
			"%s is %s: give the folder of a trace, or a file that a program wrote "
			"with QPROF_FILE set",
			path, size_of(file->fd) ? "not a recording" : "empty");
	if (file->header.version > QP_PACKED_VERSION)
		return qp_fail(
			error,
			"%s is in format %u, newer than this qprof reads (%d): upgrade qprof", path,
			file->header.version, QP_PACKED_VERSION);
	if (file->header.flags & QP_FILE_NEVER_STARTED && size_of(file->fd) <= file->header.size)
		return qp_fail(
			error,
			"%s holds no calls: the program ran with QPROF_START=0 and never started "
			"the recording. Call qprof_start(), send the signal of "
			"QPROF_SIG_CONT_PROFILING, or unset QPROF_START",
			path);
	file->header.host[sizeof(file->header.host) - 1] = '\0';
	if (file->header.epoch_ns >= MAX_TIME_NS)
		file->header.epoch_ns = 0;
	return true;
}

struct qp_profile_file *qp_profile_file_open(const char *path, GError **error)
{
	struct qp_profile_file *file = g_new0(struct qp_profile_file, 1);
	file->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	file->chunk = g_malloc(QP_MAX_CHUNK_SIZE + 1);
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	file->spool.fd = -1;
	if (!read_header(file, path, error)) {
		qp_profile_file_close(file);
		return NULL;
	}
	index_blocks(file);
	return file;
}

void qp_profile_file_close(struct qp_profile_file *file)
{
	if (!file)
		return;
	for (guint i = 0; i < file->entries->len; i++) {
		const struct entry *entry = &g_array_index(file->entries, struct entry, i);
		if (entry->kind == QP_PROFILE_ITEM_PROCESS)
			g_free(entry->process);
	}
	g_array_unref(file->entries);
	g_free(file->chunk);
	if (file->fd >= 0)
		close(file->fd);
	if (file->spool.fd >= 0)
		close(file->spool.fd);
	g_free(file);
}

const struct qp_file_header *qp_profile_file_header(const struct qp_profile_file *file)
{
	return &file->header;
}

size_t qp_profile_file_count(const struct qp_profile_file *file)
{
	return file->entries->len;
}

struct qp_profile_item qp_profile_file_read(struct qp_profile_file *file, size_t index)
{
	const struct entry *entry = &g_array_index(file->entries, struct entry, index);
	struct qp_profile_item item = { entry->kind, entry->time_ns, .text = entry->damage };
	if (entry->kind == QP_PROFILE_ITEM_PROCESS) {
		item.process = *entry->process;
		item.process.time_ns = entry->time_ns;
	} else if (entry->kind != QP_PROFILE_ITEM_DAMAGE && load_chunk(file, entry)) {
		item.header = file->chunk->header;
		item.header.flags =
			(item.header.flags & ~QP_BATCH_REPEATED) | QP_BATCH_BEGINS_CHUNK;
		item.text = (const char *)file->chunk->bytes;
		item.size = file->chunk->used;
	} else if (entry->kind != QP_PROFILE_ITEM_DAMAGE) {
		item.kind = QP_PROFILE_ITEM_DAMAGE;
		item.text = spoiled;
	}
	return item;
}
