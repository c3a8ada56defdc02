#include "runtime/recorder/collector/patcher.h"

#include <errno.h>
#include <linux/membarrier.h>

#include "common/duration.h"
#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/collector/process_memory.h"
#include "tracepoints/sites/site.h"

#define LOCK_PATIENCE_NS (500 * QP_MS)
#define MAX_SITES ((uint64_t)1 << 25)
#define MAX_HEADERS_SIZE 65536
#define WINDOW_SIZE 65536

enum job {
	JOB_NONE,
	JOB_DROPS, /* only takes dropped functions out */
	JOB_REFRESH,
	JOB_IN,
	JOB_OUT,
};

struct qp_patcher {
	struct qp_traced_process *process;
	struct qp_naming *naming;
	int memory; /* -1 until it is open */
	int open_error;
	bool has_warned;
	uint32_t own_notes; /* bits that it set among the process's notes */
	enum job waiting_job;
	uint32_t requests;
};

/* A site that is not at its goal. */
struct change {
	struct qp_site site;
	enum qp_site_goal goal;
	uint8_t bytes[QP_SITE_MAX_SIZE];
};

struct qp_patcher *qp_patcher_create(struct qp_traced_process *process, struct qp_naming *naming)
{
	struct qp_patcher *patcher = g_new(struct qp_patcher, 1);
	*patcher = (struct qp_patcher){ process, naming, .memory = -1 };
	return patcher;
}

static struct qp_control *control_of(const struct qp_patcher *patcher)
{
	return qp_traced_process_control(patcher->process);
}

void qp_patcher_destroy(struct qp_patcher *patcher)
{
	/* The failure was this recorder's, and the next may have more rights. */
	if (patcher->own_notes)
		__atomic_fetch_and(&control_of(patcher)->notes, ~patcher->own_notes,
				   __ATOMIC_SEQ_CST);
	qp_close(&patcher->memory);
	g_free(patcher);
}

static struct qp_patch_state *state_of(const struct qp_patcher *patcher)
{
	return &control_of(patcher)->patching;
}

/* The descriptor stays with the address space, so the second look shows that it is the right one.
 */
static bool open_memory(struct qp_patcher *patcher)
{
	if (patcher->memory >= 0 || patcher->open_error)
		return patcher->memory >= 0;
	pid_t pid = qp_traced_process_pid(patcher->process);
	patcher->memory = qp_process_memory_open(pid);
	patcher->open_error = patcher->memory < 0 ? errno : 0;
	if (!pid || qp_traced_process_pid(patcher->process) != pid) {
		qp_close(&patcher->memory);
		patcher->open_error = ESRCH;
	}
	QP_STORE(state_of(patcher)->recorder_can_patch, patcher->memory >= 0);
	return patcher->memory >= 0;
}

static void warn_of_failure(struct qp_patcher *patcher, int error_number)
{
	if (patcher->has_warned || !qp_traced_process_is_alive(patcher->process))
		return;
	patcher->has_warned = true;
	patcher->own_notes = 1U << QP_NOTE_UNPATCHED & ~QP_LOAD(control_of(patcher)->notes);
	qp_control_note(control_of(patcher), QP_NOTE_UNPATCHED);
	g_autoptr(GError) error = NULL;
	qp_process_memory_fail(&error, QP_LOAD(control_of(patcher)->process.pid), error_number);
	qp_warn("%s Their calls are missing.", error->message);
}

static bool read_memory(const struct qp_patcher *patcher, uint64_t address, void *to, size_t size)
{
	return pread(patcher->memory, to, size, (off_t)address) == (ssize_t)size;
}

/* The process takes the lock from a recorder that has shown no sign of life for long. */
static bool holds_lock(const struct qp_patcher *patcher)
{
	QP_STORE(control_of(patcher)->heartbeat_ns, qp_now_ns());
	return QP_LOAD(state_of(patcher)->lock) == QP_PATCHER_RECORDER;
}

static void unlock(const struct qp_patcher *patcher)
{
	QP_SWAP_IF(state_of(patcher)->lock, QP_PATCHER_RECORDER, QP_PATCHER_NONE);
}

/* No other recorder is alive, so a lock in a recorder's name is free. */
static bool lock(const struct qp_patcher *patcher, uint64_t patience_ns)
{
	struct qp_patch_state *state = state_of(patcher);
	for (uint64_t until_ns = qp_now_ns() + patience_ns;; g_usleep(200)) {
		if (holds_lock(patcher) ||
		    QP_SWAP_IF(state->lock, QP_PATCHER_NONE, QP_PATCHER_RECORDER)) {
			QP_ADD(state->lock_count, 1);
			if (!QP_LOAD(state->unloads_under_way))
				return true;
			unlock(patcher);
		}
		if (qp_now_ns() >= until_ns || !qp_traced_process_is_alive(patcher->process))
			return false;
	}
}

/* A set of addresses. */
static GHashTable *read_drops(const struct qp_patcher *patcher, const struct qp_site_table *table)
{
	const struct qp_patch_state *state = state_of(patcher);
	GHashTable *dropped = g_hash_table_new(NULL, NULL);
	uint32_t count = QP_LOAD(state->drop_count);
	count = MIN(count, QP_MAX_DROPS);
	g_autofree struct qp_drop *drops = g_new(struct qp_drop, count);
	if (!count || !read_memory(patcher, QP_LOAD(state->drops), drops, count * sizeof(*drops)))
		return dropped;
	for (const struct qp_drop *drop = drops; drop < drops + count; drop++)
		if (drop->key == table->key && drop->epoch_plus_one == QP_LOAD(state->epoch) + 1)
			g_hash_table_add(dropped, GSIZE_TO_POINTER(table->bias + drop->offset));
	return dropped;
}

/* A library can be unloaded in a way that the hooks do not see. */
static bool is_still_loaded(const struct qp_patcher *patcher, const struct qp_site_table *table)
{
	if (!table->sites || table->count > MAX_SITES || table->headers_size > MAX_HEADERS_SIZE)
		return false;
	g_autofree void *headers = g_malloc(table->headers_size);
	return read_memory(patcher, table->headers, headers, table->headers_size) &&
	       qp_module_key(headers, table->headers_size) == table->headers_hash;
}

/* Sites come nearly in order of address, so one read serves many. */
struct window {
	uint64_t address, size;
	uint8_t bytes[WINDOW_SIZE];
};

static bool read_site(const struct qp_patcher *patcher, struct window *window,
		      struct change *change)
{
	const struct qp_site *site = &change->site;
	if (!qp_site_is_well_formed(site) || site->address > INT64_MAX)
		return false;
	if (site->address < window->address ||
	    site->address + site->size > window->address + window->size) {
		window->address = site->address & -(uint64_t)4096;
		ssize_t size =
			pread(patcher->memory, window->bytes, WINDOW_SIZE, (off_t)window->address);
		window->size = (uint64_t)MAX(size, 0);
	}
	if (site->address + site->size > window->address + window->size)
		return false;
	memcpy(change->bytes, window->bytes + (site->address - window->address), site->size);
	return true;
}

/* False if the site is to stay as it is. */
static bool choose_goal(const struct qp_patcher *patcher, const struct qp_site_table *table,
			GHashTable *dropped, enum job job, struct change *change)
{
	uint64_t function = change->site.function;
	if (job == JOB_OUT) {
		change->goal = QP_SITE_AS_BUILT;
		return true;
	}
	change->goal = QP_SITE_OFF;
	if (g_hash_table_contains(dropped, GSIZE_TO_POINTER(function)))
		return true;
	if (job == JOB_DROPS)
		return false;
	if (qp_naming_hides(patcher->naming, table->key, function - table->bias))
		return control_of(patcher)->own_route == QP_ROUTE_NONE;
	change->goal = QP_SITE_ON;
	return true;
}

static void find_changes(const struct qp_patcher *patcher, struct qp_site_table table, enum job job,
			 GArray *changes)
{
	if (!is_still_loaded(patcher, &table))
		return;
	g_autoptr(GHashTable) dropped = read_drops(patcher, &table);
	if (job == JOB_DROPS && !g_hash_table_size(dropped))
		return;
	g_autofree struct qp_site *sites = g_try_new(struct qp_site, table.count);
	g_autofree struct window *window = g_new0(struct window, 1);
	if (!sites || !read_memory(patcher, table.sites, sites, table.count * sizeof(*sites)))
		return;
	for (uint64_t i = 0; i < table.count && holds_lock(patcher); i++) {
		struct change change = { .site = sites[i] };
		struct qp_site_write write;
		if (choose_goal(patcher, &table, dropped, job, &change) &&
		    read_site(patcher, window, &change) &&
		    qp_site_next_write(&change.site, change.goal, change.bytes, &write))
			g_array_append_val(changes, change);
	}
}

/* Each round makes one write to every site that needs one. Returns 0 or the error's number. */
static int make_changes(const struct qp_patcher *patcher, GArray *changes)
{
	for (int round = 0; round < QP_SITE_MAX_WRITES && changes->len; round++) {
		/* The interrupt that this sends makes every CPU that runs the process serialize. */
		if (round && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0) != 0)
			return errno;
		guint left = 0;
		for (guint i = 0; i < changes->len; i++) {
			struct change change = g_array_index(changes, struct change, i);
			struct qp_site_write write;
			if (!holds_lock(patcher))
				return EAGAIN;
			qp_site_next_write(&change.site, change.goal, change.bytes, &write);
			ssize_t size = pwrite(patcher->memory, write.bytes, write.size,
					      (off_t)(change.site.address + write.offset));
			if (size != write.size)
				return size < 0 ? errno : ESRCH;
			memcpy(change.bytes + write.offset, write.bytes, write.size);
			if (qp_site_next_write(&change.site, change.goal, change.bytes, &write))
				g_array_index(changes, struct change, left++) = change;
		}
		g_array_set_size(changes, left);
	}
	return 0;
}

/* With the lock held. */
static int patch(struct qp_patcher *patcher, enum job job)
{
	struct qp_patch_state *state = state_of(patcher);
	uint32_t count = QP_LOAD(state->table_count);
	if (count && !open_memory(patcher))
		return job == JOB_IN && !state->is_in ? patcher->open_error : 0;
	if (job == JOB_IN && !state->is_in)
		QP_ADD(state->restarts, state->was_in);
	if (job == JOB_IN || job == JOB_OUT)
		state->is_in = job == JOB_IN;
	state->was_in |= state->is_in;
	if (job == JOB_REFRESH && !state->is_in)
		return 0;
	g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct change));
	for (uint32_t i = 0; i < MIN(count, QP_MAX_SITE_TABLES); i++)
		find_changes(patcher, state->tables[i], job, changes);
	int error = make_changes(patcher, changes);
	if (error && error != EAGAIN)
		QP_STORE(state->recorder_can_patch, false);
	return holds_lock(patcher) ? error : EAGAIN;
}

/* Returns the number of the error that keeps the sites from going in, or 0. */
static int attempt(struct qp_patcher *patcher, enum job job, uint64_t patience_ns)
{
	/* Reading names takes long, and the process must not wait for that. */
	if ((job == JOB_IN || job == JOB_REFRESH) && QP_LOAD(state_of(patcher)->table_count))
		qp_naming_prepare_to_hide(patcher->naming, patcher->process);
	int error = EAGAIN;
	if (lock(patcher, patience_ns)) {
		error = patch(patcher, job);
		unlock(patcher);
	}
	patcher->waiting_job = error == EAGAIN ? job : JOB_NONE;
	return job == JOB_IN && error != EAGAIN ? error : 0;
}

static void run(struct qp_patcher *patcher, enum job job, uint64_t patience_ns)
{
	int error = attempt(patcher, job, patience_ns);
	if (error)
		warn_of_failure(patcher, error);
}

bool qp_patcher_patch_in(struct qp_patcher *patcher, bool is_required, GError **error)
{
	struct qp_patch_state *state = state_of(patcher);
	bool was_in = QP_LOAD(state->is_in);
	QP_STORE(state->is_for_recorder, false);
	int error_number = attempt(patcher, JOB_IN, LOCK_PATIENCE_NS);
	if (error_number && is_required && !was_in) {
		attempt(patcher, JOB_OUT, LOCK_PATIENCE_NS);
		return qp_process_memory_fail(error, QP_LOAD(control_of(patcher)->process.pid),
					      error_number);
	}
	if (error_number)
		warn_of_failure(patcher, error_number);
	if (QP_LOAD(state->has_unlisted_binary))
		qp_control_note(control_of(patcher), QP_NOTE_UNPATCHED);
	return true;
}

void qp_patcher_patch_out(struct qp_patcher *patcher)
{
	const struct qp_control *control = control_of(patcher);
	if (control->own_route == QP_ROUTE_NONE)
		run(patcher, JOB_OUT, LOCK_PATIENCE_NS);
	else if (!QP_LOAD(control->session))
		QP_STORE(state_of(patcher)->is_for_recorder, true);
}

void qp_patcher_refresh(struct qp_patcher *patcher)
{
	run(patcher, MAX(patcher->waiting_job, JOB_REFRESH), LOCK_PATIENCE_NS);
}

void qp_patcher_serve(struct qp_patcher *patcher)
{
	const struct qp_patch_state *state = state_of(patcher);
	if (QP_LOAD(state->table_count))
		open_memory(patcher);
	uint32_t requests = QP_LOAD(state->requests);
	enum job job =
		MAX(patcher->waiting_job, requests != patcher->requests ? JOB_DROPS : JOB_NONE);
	patcher->requests = requests;
	if (job)
		run(patcher, job, 0);
}
