#include "runtime/recorder/sampling/timer_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "runtime/hooks/timer/samples.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/processes.h"
#include "runtime/recorder/sampling/samples.h"
#include "runtime/recorder/sampling/sleepers.h"
#include "runtime/recorder/sampling/stretches.h"

/* With more threads, they are looked at less often. */
#define LOOK_EVERY_NS (5 * QP_MS)
#define THREADS_IN_A_PERIOD 8
#define MAX_LOOK_PERIOD_NS (100 * QP_MS)

struct timer_sampler {
	struct qp_source source;
	struct qp_samples *samples; /* the program's to write, so nothing in it is trusted */
	int samples_fd, look_timer;
	uint64_t pid_ns, looked_ns;
	uint32_t stack_bytes;
	unsigned char *stack_copy;
	struct qp_address_spaces spaces;
	struct qp_stack_writer writer;
	GHashTable *processes; /* from a pid to whether its states are ours to measure */
	GHashTable *threads;   /* from a tid to its struct qp_watched_thread */
	bool is_paused, was_joined, has_fresh_maps;
};

/* The hooks of an instrumented process measure its states themselves. */
static bool measures_itself(struct timer_sampler *sampler, pid_t pid)
{
	const GArray *ranges = qp_address_spaces_get(&sampler->spaces, pid)->ranges;
	for (guint i = 0; i < ranges->len; i++) {
		const struct qp_code_file *file =
			g_array_index(ranges, struct qp_code_range, i).file;
		if (file && qp_code_file_is_instrumented(file))
			return true;
	}
	return false;
}

/* The program says which, and must not get the recorder to look into a process of its choice. */
static void add_process(struct timer_sampler *sampler, pid_t pid)
{
	sampler->was_joined = true;
	if (!qp_process_descends_from_us(pid))
		return;
	g_hash_table_remove(sampler->spaces.by_pid, &pid);
	g_hash_table_insert(sampler->processes, GINT_TO_POINTER(pid),
			    GINT_TO_POINTER(!measures_itself(sampler, pid)));
}

static bool needs_stretches(const struct timer_sampler *sampler, pid_t pid)
{
	return g_hash_table_lookup(sampler->processes, GINT_TO_POINTER(pid));
}

static void add_new_threads(gpointer pid, gpointer unused G_GNUC_UNUSED, gpointer data)
{
	struct timer_sampler *sampler = data;
	g_autoptr(GArray) tids = qp_proc_threads(GPOINTER_TO_INT(pid));
	for (guint i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		if (g_hash_table_contains(sampler->threads, GINT_TO_POINTER(tid)))
			continue;
		struct qp_watched_thread *thread = qp_watched_thread_create(
			GPOINTER_TO_INT(pid), tid, sampler->pid_ns, sampler->looked_ns);
		if (thread)
			g_hash_table_insert(sampler->threads, GINT_TO_POINTER(tid), thread);
	}
}

/* The first thread stays in /proc until the whole process is gone. */
static gboolean forget_if_gone(gpointer key, gpointer unused G_GNUC_UNUSED, gpointer data)
{
	struct timer_sampler *sampler = data;
	pid_t pid = GPOINTER_TO_INT(key);
	bool is_gone = !g_hash_table_contains(sampler->threads, key) && kill(pid, 0) != 0 &&
		       errno == ESRCH;
	if (is_gone)
		g_hash_table_remove(sampler->spaces.by_pid, &pid);
	return is_gone;
}

static void add_sample(struct timer_sampler *sampler, const struct qp_perf_record *record,
		       const struct qp_thread_snapshot *snapshot, uint64_t flags)
{
	const struct qp_address_space *space = qp_address_spaces_get(&sampler->spaces, record->pid);
	if (!qp_address_space_find(space, snapshot->pc) && !sampler->has_fresh_maps) {
		qp_address_spaces_refresh(&sampler->spaces);
		sampler->has_fresh_maps = true;
	}
	qp_samples_add(&sampler->writer, &sampler->spaces, record, snapshot, flags);
}

/* A stretch is emitted with its running time first, so that is where its samples go. */
static void add_tick(struct timer_sampler *sampler, const struct qp_sample_slot *slot)
{
	struct qp_perf_record record = { .pid = slot->pid,
					 .tid = slot->tid,
					 .time_ns = MIN(slot->time_ns, qp_now_ns()) };
	const struct qp_watched_thread *thread =
		g_hash_table_lookup(sampler->threads, GINT_TO_POINTER(record.tid));
	if (!thread || !g_hash_table_contains(sampler->processes, GINT_TO_POINTER(record.pid)))
		return;
	const struct qp_stretch *stretch = &thread->stretch;
	if (needs_stretches(sampler, record.pid))
		record.time_ns = CLAMP(record.time_ns, stretch->begin_ns,
				       stretch->begin_ns + stretch->running_ns / 2);
	struct qp_thread_snapshot snapshot = { .pc = slot->pc,
					       .known = slot->known,
					       .stack = slot->stack,
					       .stack_size = MIN(slot->stack_size,
								 sampler->stack_bytes) };
	G_STATIC_ASSERT(sizeof(snapshot.registers) == sizeof(slot->registers));
	memcpy(snapshot.registers, slot->registers, sizeof(snapshot.registers));
	add_sample(sampler, &record, &snapshot, 0);
}

static void take_slots(struct timer_sampler *sampler, enum qp_slot_state wanted)
{
	struct qp_samples *samples = sampler->samples;
	for (size_t index = 0; index < QP_SAMPLE_SLOTS; index++) {
		if (__atomic_load_n(&samples->states[index], __ATOMIC_ACQUIRE) != wanted)
			continue;
		if (wanted == QP_SLOT_HELLO)
			add_process(sampler, samples->slots[index].pid);
		else
			add_tick(sampler, &samples->slots[index]);
		__atomic_store_n(&samples->states[index], QP_SLOT_FREE, __ATOMIC_RELEASE);
	}
}

static void end_thread(struct timer_sampler *sampler, const struct qp_stretch *last)
{
	struct qp_perf_record record = { .time_ns = last->begin_ns };
	QP_BATCH_ADD(&sampler->writer.batch, &record, QP_ENTRY_STOP, NULL, last->pid, last->tid);
}

/* Returns whether to forget the thread. */
static gboolean look_at(gpointer tid G_GNUC_UNUSED, gpointer watched, gpointer data)
{
	struct timer_sampler *sampler = data;
	struct qp_watched_thread *thread = watched;
	struct qp_perf_record record = { .pid = thread->stretch.pid,
					 .tid = thread->stretch.tid,
					 .time_ns = qp_now_ns() };
	bool goes_on = !sampler->is_paused && qp_watched_thread_look(thread, record.time_ns);
	if (!goes_on) {
		qp_watched_thread_stop(thread);
		end_thread(sampler, &thread->stretch);
	}
	if (needs_stretches(sampler, record.pid))
		qp_watched_thread_emit(thread);
	struct qp_thread_snapshot snapshot;
	/* Just inside the stretch: the next one may begin by running. */
	record.time_ns--;
	if (goes_on && thread->is_asleep &&
	    qp_sleeper_snapshot(record.tid, sampler->stack_copy, sampler->stack_bytes, &snapshot))
		add_sample(sampler, &record, &snapshot, QP_ENTRY_WAITING | QP_ENTRY_POLLED);
	return !goes_on;
}

static void add_loss(struct timer_sampler *sampler)
{
	uint64_t lost = __atomic_exchange_n(&sampler->samples->lost, 0, __ATOMIC_RELAXED);
	struct qp_perf_record record = { .time_ns = qp_now_ns() };
	if (lost)
		QP_BATCH_ADD(&sampler->writer.batch, &record, QP_ENTRY_LOSS, NULL, 0, lost);
}

static void look(struct timer_sampler *sampler)
{
	sampler->has_fresh_maps = false;
	take_slots(sampler, QP_SLOT_HELLO);
	uint64_t began_ns = qp_now_ns();
	if (!sampler->is_paused)
		g_hash_table_foreach(sampler->processes, add_new_threads, sampler);
	sampler->looked_ns = began_ns;
	g_hash_table_foreach_remove(sampler->threads, look_at, sampler);
	g_hash_table_foreach_remove(sampler->processes, forget_if_gone, sampler);
	take_slots(sampler, QP_SLOT_SAMPLE);
	add_loss(sampler);
	qp_code_files_emit_names(sampler->spaces.files, false);
	qp_batch_emit(&sampler->writer.batch);

	uint64_t periods = 1 + g_hash_table_size(sampler->threads) / THREADS_IN_A_PERIOD;
	struct itimerspec next = { .it_value = qp_timespec(
					   MIN(periods * LOOK_EVERY_NS, MAX_LOOK_PERIOD_NS)) };
	timerfd_settime(sampler->look_timer, 0, &next, NULL);
}

static void drain(struct qp_source *source)
{
	struct timer_sampler *sampler = (struct timer_sampler *)source;
	uint64_t expirations;
	if (read(sampler->look_timer, &expirations, sizeof(expirations)) > 0)
		look(sampler);
}

static void set_paused(struct qp_source *source, bool paused)
{
	struct timer_sampler *sampler = (struct timer_sampler *)source;
	sampler->samples->is_paused = sampler->is_paused = paused;
	look(sampler);
}

static int due_fd(struct qp_source *source)
{
	return ((struct timer_sampler *)source)->look_timer;
}

static void repeat_definitions(struct qp_source *source)
{
	qp_code_files_emit_names(((struct timer_sampler *)source)->spaces.files, true);
}

static void destroy(struct qp_source *source)
{
	struct timer_sampler *sampler = (struct timer_sampler *)source;
	if (!sampler->was_joined &&
	    !memchr(sampler->samples->states, QP_SLOT_HELLO, QP_SAMPLE_SLOTS))
		qp_warn("there are no samples, since the program did not load libqprof.so: without "
			"perf, a static or setuid program cannot be sampled");
	sampler->samples->is_paused = true;
	munmap(sampler->samples, sizeof(*sampler->samples));
	close(sampler->samples_fd);
	close(sampler->look_timer);
	g_hash_table_destroy(sampler->processes);
	g_hash_table_destroy(sampler->threads);
	qp_stack_writer_deinit(&sampler->writer);
	qp_address_spaces_deinit(&sampler->spaces);
	g_free(sampler->stack_copy);
	g_free(sampler);
}

static struct qp_samples *map_new(int fd)
{
	if (ftruncate(fd, sizeof(struct qp_samples)) != 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
		return MAP_FAILED;
	return mmap(NULL, sizeof(struct qp_samples), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

struct qp_source *qp_timer_sampler_create(const struct qp_sampler_options *options, GError **error)
{
	static const struct qp_source_ops ops = { drain, destroy, due_fd, set_paused,
						  .repeat_definitions = repeat_definitions };
	int fd = memfd_create("qprof-samples", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct qp_samples *samples = fd < 0 ? MAP_FAILED : map_new(fd);
	if (samples == MAP_FAILED) {
		qp_fail(error, "cannot make shared memory for samples: %s", g_strerror(errno));
		close(fd);
		return NULL;
	}
	uint64_t pid_ns = qp_own_pid_namespace();
	samples->magic = QP_SAMPLES_MAGIC;
	samples->version = QP_SAMPLES_VERSION;
	samples->period_ns = QP_SECOND / options->hz;
	samples->pid_ns = pid_ns;
	samples->stack_bytes = options->stack_bytes;

	struct timer_sampler *sampler = g_new(struct timer_sampler, 1);
	*sampler = (struct timer_sampler){
		.source.ops = &ops,
		.samples = samples,
		.samples_fd = fd,
		.look_timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
		.pid_ns = pid_ns,
		.looked_ns = qp_now_ns(),
		.stack_bytes = options->stack_bytes,
		.stack_copy = g_malloc(options->stack_bytes),
		.processes = g_hash_table_new(NULL, NULL),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	qp_address_spaces_init(&sampler->spaces);
	qp_stack_writer_init(&sampler->writer, QP_BATCH_SAMPLES);
	timerfd_settime(sampler->look_timer, 0,
			&(struct itimerspec){ .it_value = qp_timespec(LOOK_EVERY_NS) }, NULL);
	return &sampler->source;
}

char **qp_timer_sampler_prepare_environment(const struct qp_source *source, char **environment)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(),
						((const struct timer_sampler *)source)->samples_fd);
	return g_environ_setenv(environment, QP_SAMPLES_VARIABLE, path, true);
}
