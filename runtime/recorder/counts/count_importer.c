#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "tracepoints/recorder/counts_provider.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/hooks/gmon/table.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/counts/count_importer.h"
#include "runtime/recorder/filter.h"
#include "runtime/recorder/memfd.h"
#include "runtime/recorder/processes.h"
#include "runtime/recorder/stacks/address_spaces.h"

/* A large table is looked through less often. */
#define PAUSE_FOR_EACH_ENTRY_NS (10 * QP_US)

struct counts_source {
	struct qp_source source;
	const struct qp_counts *counts; /* the program's to write, so nothing in it is trusted */
	pid_t pid;
	uint64_t pid_ns;
	struct qp_address_spaces spaces;
	GArray *emitted; /* of uint64_t: how much of each entry's unrecorded count is in the trace
			  */
	uint64_t due_ns;
	bool follows, is_paused, has_fresh_map;
};

static const struct qp_counts *map_if_counts(const char *path)
{
	int fd = qp_memfd_open(path, QP_COUNTS_NAME, offsetof(struct qp_counts, pid), O_RDONLY);
	if (fd < 0)
		return NULL;
	struct qp_counts *counts =
		lseek(fd, 0, SEEK_END) == sizeof(*counts)
			? mmap(NULL, sizeof(*counts), PROT_READ, MAP_SHARED, fd, 0)
			: MAP_FAILED;
	close(fd);
	if (counts != MAP_FAILED && counts->magic == QP_COUNTS_MAGIC &&
	    counts->version == QP_COUNTS_VERSION)
		return counts;
	if (counts != MAP_FAILED)
		munmap(counts, sizeof(*counts));
	qp_warn("the program's libqprof.so is of another version, so its counts since its start "
		"are left out");
	return NULL;
}

static const struct qp_counts *find_counts(pid_t pid)
{
	g_autofree char *folder = qp_process_path(pid, "fd");
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	const struct qp_counts *counts = NULL;
	for (const char *name; !counts && listing && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		counts = map_if_counts(path);
	}
	return counts;
}

static const struct qp_code_range *find_code(struct counts_source *source, uint64_t address)
{
	const struct qp_code_range *range =
		qp_address_space_find(qp_address_spaces_get(&source->spaces, source->pid), address);
	if (range || source->has_fresh_map)
		return range;
	source->has_fresh_map = true;
	qp_address_spaces_refresh(&source->spaces);
	return qp_address_space_find(qp_address_spaces_get(&source->spaces, source->pid), address);
}

static struct qp_counted_function function_at(struct counts_source *source, uint64_t address,
					      bool is_unloaded)
{
	const struct qp_code_range *range = is_unloaded ? NULL : find_code(source, address);
	if (!range || !range->file)
		return (struct qp_counted_function){ 0, address, address };
	uint64_t offset = qp_code_file_place(range->file, address - range->bias)->function;
	qp_code_file_define(range->file, offset);
	return (struct qp_counted_function){ range->file->key, offset, offset + range->bias };
}

static bool is_left_out(struct counts_source *source, const struct qp_count *entry)
{
	const struct qp_code_range *range =
		entry->is_unloaded ? NULL : find_code(source, entry->to);
	return qp_filter_judge(range ? range->file : NULL,
			       function_at(source, entry->to, entry->is_unloaded).offset)
		.is_hidden;
}

static void tell(struct counts_source *source, const struct qp_count *entry, uint64_t amount)
{
	struct qp_added_counts added = {
		.pid = source->counts->pid,
		.pid_ns = source->pid_ns,
		.function = function_at(source, entry->to, entry->is_unloaded),
	};
	if (is_left_out(source, entry))
		return;
	if (entry->lane == QP_SAMPLE_LANE) {
		added.samples = amount;
		added.running_ns = amount * QP_COUNTS_PERIOD_NS;
	} else {
		added.calls = amount;
		added.caller = function_at(source, entry->from, entry->is_unloaded);
	}
	qp_code_files_emit_names(source->spaces.files, false);
	lttng_ust_tracepoint(qprof_counts, added, &added);
}

/* Nothing adds to the recorded counts before the hooks are attached: they are earlier attaches'. */
static void report_growth(struct counts_source *source, bool with_recorded)
{
	uint32_t last = qp_counts_last(source->counts);
	g_array_set_size(source->emitted, MAX(source->emitted->len, last + 1));
	source->has_fresh_map = false;
	for (uint32_t index = 1; index <= last; index++) {
		const struct qp_count *entry = &source->counts->entries[index];
		uint64_t *emitted = &g_array_index(source->emitted, uint64_t, index);
		uint64_t count = __atomic_load_n(&entry->counts[QP_UNRECORDED], __ATOMIC_ACQUIRE);
		uint64_t amount =
			count - *emitted + (with_recorded ? entry->counts[QP_RECORDED] : 0);
		*emitted = count;
		if (amount && !source->is_paused)
			tell(source, entry, amount);
	}
}

static void drain(struct qp_source *base)
{
	struct counts_source *source = (struct counts_source *)base;
	if (!source->follows || qp_now_ns() < source->due_ns)
		return;
	report_growth(source, false);
	source->due_ns = qp_now_ns() + source->emitted->len * PAUSE_FOR_EACH_ENTRY_NS;
}

static void set_paused(struct qp_source *base, bool paused)
{
	struct counts_source *source = (struct counts_source *)base;
	if (source->follows)
		report_growth(source, false);
	source->is_paused = paused;
}

static void repeat_definitions(struct qp_source *base)
{
	qp_code_files_emit_names(((struct counts_source *)base)->spaces.files, true);
}

static void destroy(struct qp_source *base)
{
	struct counts_source *source = (struct counts_source *)base;
	munmap((void *)source->counts, sizeof(*source->counts));
	qp_address_spaces_deinit(&source->spaces);
	g_array_unref(source->emitted);
	g_free(source);
}

struct qp_source *qp_counts_source_create(pid_t pid, bool follows)
{
	static const struct qp_source_ops ops = { drain, destroy, NULL, set_paused,
						  .repeat_definitions = repeat_definitions };
	const struct qp_counts *counts = find_counts(pid);
	if (!counts)
		return NULL;

	struct counts_source *source = g_new(struct counts_source, 1);
	*source = (struct counts_source){ { &ops },
					  counts,
					  pid,
					  qp_pid_namespace(pid),
					  .emitted = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
					  .follows = follows };
	qp_address_spaces_init(&source->spaces);
	report_growth(source, true);
	if (counts->lost)
		qp_warn("%" G_GUINT64_FORMAT
			" calls and samples found no room in the program's counts",
			counts->lost);
	return &source->source;
}
