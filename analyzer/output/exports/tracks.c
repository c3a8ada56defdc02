#include "analyzer/output/exports/tracks.h"

#include <inttypes.h>

#include "analyzer/output/exports/nesting.h"
#include "common/loops.h"

/* Above every id that Linux gives out. */
#define FIRST_MADE_UP_ID 5000000

struct key {
	uint64_t first, second;
};

static guint hash_key(gconstpointer data)
{
	const struct key *key = data;
	return g_int64_hash(&key->first) * 40503U + g_int64_hash(&key->second);
}

static gboolean is_same_key(gconstpointer left, gconstpointer right)
{
	const struct key *a = left;
	const struct key *b = right;
	return a->first == b->first && a->second == b->second;
}

static void destroy_host(gpointer data)
{
	struct qp_track_host *host = data;
	g_hash_table_destroy(host->by_subject);
	g_hash_table_destroy(host->ids);
	g_hash_table_destroy(host->cpus);
	g_ptr_array_unref(host->by_thread);
	g_free(host);
}

static void destroy_track(gpointer data)
{
	struct qp_track *track = data;
	g_clear_pointer(&track->nesting, qp_nesting_destroy);
	g_free(track);
}

void qp_tracks_init(struct qp_tracks *tracks)
{
	*tracks = (struct qp_tracks){ g_ptr_array_new_with_free_func(destroy_host),
				      g_ptr_array_new_with_free_func(destroy_track),
				      g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
				      FIRST_MADE_UP_ID };
}

void qp_tracks_deinit(struct qp_tracks *tracks)
{
	g_ptr_array_unref(tracks->hosts);
	g_ptr_array_unref(tracks->all);
	g_hash_table_destroy(tracks->taken_ids);
	g_hash_table_destroy(tracks->taken_cpus);
}

struct qp_track_host *qp_tracks_add_host(struct qp_tracks *tracks, struct qp_model *model)
{
	struct qp_track_host *host = g_new(struct qp_track_host, 1);
	*host = (struct qp_track_host){
		.tracks = tracks,
		.model = model,
		.by_subject = g_hash_table_new_full(hash_key, is_same_key, g_free, NULL),
		.ids = g_hash_table_new_full(hash_key, is_same_key, g_free, NULL),
		.cpus = g_hash_table_new(NULL, NULL),
		.by_thread = g_ptr_array_new(),
	};
	g_ptr_array_add(tracks->hosts, host);
	return host;
}

/* The id 0 stands for the host itself. */
static int32_t shown_id(struct qp_track_host *host, uint64_t pid_ns, int32_t id)
{
	struct key key = { pid_ns, (uint32_t)id };
	int32_t shown = GPOINTER_TO_INT(g_hash_table_lookup(host->ids, &key));
	if (shown)
		return shown;
	bool is_free = id > 0 && id < FIRST_MADE_UP_ID &&
		       g_hash_table_add(host->tracks->taken_ids, GINT_TO_POINTER(id));
	shown = is_free ? id : ++host->tracks->last_made_up_id;
	g_hash_table_insert(host->ids, g_memdup2(&key, sizeof(key)), GINT_TO_POINTER(shown));
	return shown;
}

int32_t qp_track_tid(struct qp_track_host *host, const struct qp_thread *thread)
{
	return thread ? qp_track_of_thread(host, thread)->tid : 0;
}

int32_t qp_track_cpu(struct qp_track_host *host, int32_t cpu)
{
	gpointer known;
	if (g_hash_table_lookup_extended(host->cpus, GINT_TO_POINTER(cpu), NULL, &known))
		return GPOINTER_TO_INT(known);
	int32_t shown = cpu;
	while (!g_hash_table_add(host->tracks->taken_cpus, GINT_TO_POINTER(shown)))
		shown++;
	g_hash_table_insert(host->cpus, GINT_TO_POINTER(cpu), GINT_TO_POINTER(shown));
	return shown;
}

/* Until a track is in use, it can still learn its process. */
static void place(struct qp_track *track)
{
	const struct qp_thread *thread = track->thread;
	track->pid = thread ? shown_id(track->host, thread->pid_ns,
				       thread->pid ? thread->pid : thread->tid)
			    : shown_id(track->host, 0, 0);
}

static struct qp_track *add_track(struct qp_track_host *host, enum qp_track_kind kind,
				  const struct qp_thread *thread, uint64_t subject)
{
	struct qp_tracks *tracks = host->tracks;
	struct qp_track *track = g_new(struct qp_track, 1);
	*track = (struct qp_track){ kind, tracks->all->len + 1, .host = host, .thread = thread,
				    .subject = subject };
	place(track);
	track->tid = thread && kind == QP_TRACK_CALLS ? shown_id(host, thread->pid_ns, thread->tid)
						      : ++tracks->last_made_up_id;
	g_ptr_array_add(tracks->all, track);
	return track;
}

struct qp_track *qp_track_of_thread(struct qp_track_host *host, const struct qp_thread *thread)
{
	if (thread->index >= host->by_thread->len)
		g_ptr_array_set_size(host->by_thread, (gint)thread->index + 1);
	struct qp_track *track = host->by_thread->pdata[thread->index];
	if (!track)
		track = host->by_thread->pdata[thread->index] =
			add_track(host, QP_TRACK_CALLS, thread, 0);
	else if (!track->is_described)
		place(track);
	return track;
}

struct qp_track *qp_track_find(struct qp_track_host *host, enum qp_track_kind kind,
			       const struct qp_thread *thread, uint64_t subject)
{
	uint32_t owner = 0;
	if (thread)
		owner = kind == QP_TRACK_STATES || kind == QP_TRACK_ASIDE
				? thread->index
				: (uint32_t)qp_track_of_thread(host, thread)->pid;
	struct key key = { (uint64_t)kind << 32 | owner, subject };
	struct qp_track *track = g_hash_table_lookup(host->by_subject, &key);
	if (!track) {
		track = add_track(host, kind, thread, subject);
		g_hash_table_insert(host->by_subject, g_memdup2(&key, sizeof(key)), track);
	}
	return track;
}

static char *raw_name(const struct qp_track *track)
{
	if (track->kind == QP_TRACK_CPU)
		return g_strdup_printf("CPU %" PRIu64, track->subject);
	if (track->kind == QP_TRACK_FIBER)
		return g_strdup_printf("fiber 0x%" PRIx64, track->subject);
	if (track->kind == QP_TRACK_COUNTER) {
		const GPtrArray *labels = qp_functions_all(qp_model_functions(track->host->model));
		return g_strdup(((const struct qp_function *)labels->pdata[track->subject])->name);
	}
	const struct qp_thread *thread = track->thread;
	const char *name = thread->name[0] ? thread->name : "thread";
	if (track->kind == QP_TRACK_STATES)
		return g_strdup_printf("%s (%d) states", name, thread->tid);
	if (track->kind == QP_TRACK_ASIDE)
		return g_strdup_printf("%s (%d) overlapping %" PRIu64, name, thread->tid,
				       track->subject);
	return track->tid == thread->tid ? g_strdup(name)
					 : g_strdup_printf("%s (%d)", name, thread->tid);
}

char *qp_track_name(const struct qp_track *track)
{
	g_autofree char *raw = raw_name(track);
	return g_utf8_make_valid(raw, -1);
}

static char *process_name(const struct qp_track *track)
{
	const struct qp_thread *thread = track->thread;
	const char *host = qp_model_facts(track->host->model)->host;
	g_autoptr(GString) name = g_string_new(thread ? thread->name : "CPUs");
	if (thread && thread->pid && thread->pid != track->pid)
		g_string_append_printf(name, " (%d)", thread->pid);
	if (track->host->tracks->hosts->len > 1 && host && *host)
		g_string_append_printf(name, " on %s", host);
	return g_utf8_make_valid(name->str, -1);
}

GHashTable *qp_tracks_name_processes(const struct qp_tracks *tracks)
{
	GHashTable *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	QP_FOR_EACH(const struct qp_track, track, tracks->all) {
		bool is_leader = track->thread && track->thread->tid == track->thread->pid;
		if (is_leader || !g_hash_table_contains(names, GINT_TO_POINTER(track->pid)))
			g_hash_table_insert(names, GINT_TO_POINTER(track->pid),
					    process_name(track));
	}
	return names;
}
