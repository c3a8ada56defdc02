#include "runtime/recorder/cpu_limits.h"

#include "runtime/recorder/cgroups.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/perf/batch.h"
#include "runtime/recorder/processes.h"

#define MIN_POLL_NS (2 * QP_MS)
#define MIN_SEARCH_NS (30 * QP_MS)
/* Looking for processes and their cgroups takes no more than one part in this many of the time. */
#define SEARCH_COST_RATIO 200
/* But programs join their cgroups early, so no pause is longer than this part of their age. */
#define SEARCH_AGE_RATIO 4

/* One that has a limit. */
struct cgroup {
	char *path;
	struct qp_cgroup_limit limit;
	uint64_t growth_ns; /* of its throttled time, at the last poll */
};

struct process {
	pid_t pid;
	GPtrArray *cgroups; /* those with a limit, of its own cgroup and all that hold that */
	struct qp_cgroup_limit written;
	uint64_t unwatched_ns; /* how long its first limit may have throttled it unseen */
	bool is_gone;          /* it gets one more poll */
};

struct limits {
	struct qp_source source;
	struct qp_cpu_controller controller;
	struct qp_batch batch;
	GHashTable *cgroups, *processes; /* by path, and by pid */
	uint64_t created_ns, searched_ns, next_poll_ns, next_search_ns;
};

static void destroy_cgroup(void *data)
{
	g_free(((struct cgroup *)data)->path);
	g_free(data);
}

static void destroy_process(void *data)
{
	g_ptr_array_unref(((struct process *)data)->cgroups);
	g_free(data);
}

static void follow(struct qp_source *source, pid_t pid)
{
	struct limits *limits = (struct limits *)source;
	if (g_hash_table_contains(limits->processes, &pid))
		return;
	struct process *process = g_new(struct process, 1);
	*process = (struct process){ .pid = pid, .cgroups = g_ptr_array_new() };
	g_hash_table_insert(limits->processes, &process->pid, process);
}

static struct cgroup *find_limited(struct limits *limits, const char *path)
{
	struct cgroup *cgroup = g_hash_table_lookup(limits->cgroups, path);
	struct qp_cgroup_limit limit;
	if (cgroup || !qp_cgroup_read_limit(&limits->controller, path, &limit))
		return cgroup;
	cgroup = g_new(struct cgroup, 1);
	*cgroup = (struct cgroup){ .path = g_strdup(path), .limit = limit };
	g_hash_table_insert(limits->cgroups, cgroup->path, cgroup);
	return cgroup;
}

static void find_cgroups(struct limits *limits, struct process *process)
{
	g_autofree char *path = qp_cgroup_of(&limits->controller, process->pid);
	process->is_gone = !path;
	bool had_limit = process->cgroups->len;
	if (path)
		g_ptr_array_set_size(process->cgroups, 0);
	while (path && *path == '/') {
		struct cgroup *cgroup = find_limited(limits, path);
		if (cgroup)
			g_ptr_array_add(process->cgroups, cgroup);
		if (cgroup && !had_limit && cgroup->limit.throttled_ns && limits->searched_ns)
			process->unwatched_ns = qp_now_ns() - limits->searched_ns;
		char *slash = strrchr(path, '/');
		slash[slash == path && path[1]] = '\0'; /* "/a/b", "/a", "/", "" */
	}
}

static void follow_children(struct limits *limits, pid_t pid, GQueue *unseen)
{
	g_autoptr(GArray) children = qp_list_children(pid);
	for (guint i = 0; i < children->len; i++) {
		pid_t child = g_array_index(children, pid_t, i);
		if (g_hash_table_contains(limits->processes, &child))
			continue;
		follow(&limits->source, child);
		g_queue_push_tail(unseen, g_hash_table_lookup(limits->processes, &child));
	}
}

static void search(struct limits *limits)
{
	uint64_t began_ns = qp_now_ns(), cpu_ns = qp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	GQueue unseen = G_QUEUE_INIT;
	g_autoptr(GList) known = g_hash_table_get_values(limits->processes);
	for (GList *item = known; item; item = item->next)
		g_queue_push_tail(&unseen, item->data);
	for (struct process *process; (process = g_queue_pop_head(&unseen));) {
		find_cgroups(limits, process);
		follow_children(limits, process->pid, &unseen);
	}
	cpu_ns = qp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	uint64_t pause_ns =
		MIN(SEARCH_COST_RATIO * cpu_ns, (began_ns - limits->created_ns) / SEARCH_AGE_RATIO);
	limits->next_search_ns = began_ns + MAX(MIN_SEARCH_NS, pause_ns);
	limits->searched_ns = began_ns;
}

static void poll_cgroup(G_GNUC_UNUSED void *path, void *value, void *controller)
{
	struct cgroup *cgroup = value;
	struct qp_cgroup_limit before = cgroup->limit;
	qp_cgroup_read_limit(controller, cgroup->path, &cgroup->limit);
	cgroup->growth_ns = before.allowed_ns && cgroup->limit.throttled_ns > before.throttled_ns
				    ? cgroup->limit.throttled_ns - before.throttled_ns
				    : 0;
}

static double share_of(const struct cgroup *cgroup)
{
	return (double)cgroup->limit.allowed_ns / (double)cgroup->limit.period_ns;
}

/* The one that throttled it most, or else the tightest. NULL if none has a limit. */
static const struct cgroup *choose_cgroup(const struct process *process)
{
	const struct cgroup *chosen = NULL;
	QP_FOR_EACH(const struct cgroup, cgroup, process->cgroups)
		if (cgroup->limit.allowed_ns && cgroup->limit.period_ns &&
		    (!chosen || cgroup->growth_ns > chosen->growth_ns ||
		     (cgroup->growth_ns == chosen->growth_ns &&
		      share_of(cgroup) < share_of(chosen))))
			chosen = cgroup;
	return chosen;
}

/* Returns whether to forget the process. */
static gboolean write_limit(G_GNUC_UNUSED void *pid, void *value, void *data)
{
	struct limits *limits = data;
	struct process *process = value;
	const struct cgroup *chosen = choose_cgroup(process);
	struct cgroup cgroup = chosen ? *chosen : (struct cgroup){ 0 };
	cgroup.growth_ns = MAX(cgroup.growth_ns, process->unwatched_ns);
	process->unwatched_ns = 0;
	if (cgroup.growth_ns || cgroup.limit.allowed_ns != process->written.allowed_ns ||
	    cgroup.limit.period_ns != process->written.period_ns)
		qp_batch_add(&limits->batch,
			     &(struct qp_entry){ QP_ENTRY_LIMIT,
						 0,
						 qp_now_ns(),
						 { process->pid, QP_ENTRY_CGROUP_LIMIT,
						   cgroup.limit.allowed_ns, cgroup.limit.period_ns,
						   cgroup.growth_ns },
						 cgroup.path });
	process->written = cgroup.limit;
	qp_batch_emit_if_full(&limits->batch);
	return process->is_gone;
}

static void drain(struct qp_source *source)
{
	struct limits *limits = (struct limits *)source;
	uint64_t now_ns = qp_now_ns();
	if (now_ns >= limits->next_poll_ns) {
		limits->next_poll_ns = now_ns + MIN_POLL_NS;
		if (now_ns >= limits->next_search_ns)
			search(limits);
		g_hash_table_foreach(limits->cgroups, poll_cgroup, &limits->controller);
		g_hash_table_foreach_remove(limits->processes, write_limit, limits);
	}
	qp_batch_emit(&limits->batch);
}

static uint64_t read_real_time_setting(const char *name)
{
	g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
	g_autofree char *text = NULL;
	if (!g_file_get_contents(path, &text, NULL, NULL))
		return 0;
	return MAX(g_ascii_strtoll(text, NULL, 10), 0) * QP_US;
}

static void forget_written(G_GNUC_UNUSED void *pid, void *process, G_GNUC_UNUSED void *unused)
{
	((struct process *)process)->written = (struct qp_cgroup_limit){ 0 };
}

/* The real-time limit is written even if there is none, which shows that limits were looked at. */
static void repeat_definitions(struct qp_source *source)
{
	struct limits *limits = (struct limits *)source;
	qp_batch_add(
		&limits->batch,
		&(struct qp_entry){ QP_ENTRY_LIMIT, .time_ns = qp_now_ns(),
				    .values = { 0, QP_ENTRY_REAL_TIME_LIMIT,
						read_real_time_setting("sched_rt_runtime_us"),
						read_real_time_setting("sched_rt_period_us") } });
	g_hash_table_foreach(limits->processes, forget_written, NULL);
	limits->next_poll_ns = 0;
	drain(source);
}

static void destroy(struct qp_source *source)
{
	struct limits *limits = (struct limits *)source;
	g_hash_table_unref(limits->processes);
	g_hash_table_unref(limits->cgroups);
	qp_batch_deinit(&limits->batch);
	qp_cpu_controller_deinit(&limits->controller);
	g_free(limits);
}

struct qp_source *qp_limits_source_create(const struct qp_source_target *target)
{
	static const struct qp_source_ops ops = { drain, destroy,
						  .repeat_definitions = repeat_definitions,
						  .follow = follow };
	struct limits *limits = g_new0(struct limits, 1);
	limits->source.ops = &ops;
	limits->created_ns = qp_now_ns();
	limits->cgroups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_cgroup);
	limits->processes = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, destroy_process);
	qp_cpu_controller_init(&limits->controller);
	qp_batch_init(&limits->batch, QP_BATCH_DETAILS, qp_own_pid_namespace());
	if (target->pid)
		follow(&limits->source, target->pid);
	repeat_definitions(&limits->source);
	limits->next_search_ns = 0; /* a program may join a cgroup as it starts */
	return &limits->source;
}
