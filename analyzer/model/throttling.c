/*
 * Finds the ready time in which a limit, and no other thread, kept a thread from running.
 *
 * It is certain if the source says so, or if the scheduler gave the thread's CPU to the idle task
 * or to a lower class. If a peer took the CPU, the switch looks like any preemption, and only the
 * cgroup's count of throttled time tells, after the throttling has ended. So the ready spans of a
 * process that has a limit are held back until that count was read. It does not say when, so all
 * other ready time that it could stand for is in doubt, and is blamed on nobody. Each thread's
 * delays are told in order.
 */
#include "analyzer/model/engine.h"
#include "common/containers.h"
#include "common/duration.h"
#include "common/numbers.h"

/* The recorder reads a cgroup's count at least this often. */
#define POLL_NS (50 * QP_MS)
/* A drain skips the reading if the last is more recent than this. */
#define POLL_MARGIN_NS (5 * QP_MS)
/* This bounds the memory in a trace whose watermarks stop. */
#define MAX_HOLD_NS (10 * QP_SECOND)

struct ready_span {
	struct qp_task *task;
	uint64_t begin_ns, end_ns;
	const struct qp_cpu_limit *certain; /* or NULL */
	bool goes_on;
};

struct qp_throttling {
	GPtrArray *limits;      /* owns them */
	GHashTable *of_process; /* pid to its cgroup's limit */
	struct qp_cpu_limit real_time;
	GArray *held;           /* of struct ready_span, by their ends */
	uint64_t watermarks[2]; /* the latest is last */
	uint64_t counted_ns;    /* a throttling that ended before this is in an earlier count */
	bool has_counted;
};

struct qp_throttling *qp_throttling_create(void)
{
	struct qp_throttling throttling = {
		g_ptr_array_new_with_free_func(g_free),
		g_hash_table_new(NULL, NULL),
		{ .kind = QP_LIMIT_REAL_TIME },
		.held = g_array_new(FALSE, FALSE, sizeof(struct ready_span)),
	};
	return g_memdup2(&throttling, sizeof(throttling));
}

void qp_throttling_destroy(struct qp_throttling *throttling)
{
	g_array_unref(throttling->held);
	g_hash_table_destroy(throttling->of_process);
	g_ptr_array_unref(throttling->limits);
	g_free(throttling);
}

const GPtrArray *qp_model_limits(const struct qp_model *model)
{
	return model->throttling->limits;
}

bool qp_model_has_throttled_count(const struct qp_model *model)
{
	return model->throttling->has_counted;
}

static const struct qp_cpu_limit *intern(struct qp_model *model, struct qp_cpu_limit like)
{
	GPtrArray *limits = model->throttling->limits;
	QP_FOR_EACH(const struct qp_cpu_limit, limit, limits)
		if (limit->kind == like.kind && limit->allowed_ns == like.allowed_ns &&
		    limit->period_ns == like.period_ns && limit->cgroup == like.cgroup)
			return limit;
	like.index = limits->len;
	g_ptr_array_add(limits, g_memdup2(&like, sizeof(like)));
	return limits->pdata[like.index];
}

static const struct qp_cpu_limit *limit_of(const struct qp_model *model, const struct qp_task *task)
{
	return g_hash_table_lookup(model->throttling->of_process,
				   GINT_TO_POINTER(task->thread.pid));
}

static void notify(struct qp_model *model, struct qp_task *task, const struct qp_cpu_limit *limit,
		   uint64_t begin_ns, uint64_t end_ns, bool is_in_doubt)
{
	begin_ns = MAX(begin_ns, MAX(task->throttling_told_ns, model->facts.begin_ns));
	if (!limit || begin_ns >= end_ns)
		return;
	task->throttling_told_ns = end_ns;
	struct qp_delay delay = { QP_DELAY_THROTTLE, &task->thread,
				  begin_ns,          end_ns,
				  .limit = limit,    .is_in_doubt = is_in_doubt };
	QP_NOTIFY(&model->observers, on_delay, &delay);
}

/* `bpf` sees the throttling itself. */
static void notify_doubt(struct qp_model *model, struct qp_task *task, uint64_t begin_ns,
			 uint64_t end_ns)
{
	if (model->facts.scheduler != QP_SCHEDULER_BPF)
		notify(model, task, limit_of(model, task), begin_ns, end_ns, true);
}

static void notify_rest(struct qp_model *model, const struct ready_span *span)
{
	if (span->certain)
		notify(model, span->task, span->certain, span->begin_ns, span->end_ns, false);
	else
		notify_doubt(model, span->task, span->begin_ns,
			     MIN(span->end_ns, span->task->in_doubt_until_ns));
}

static void release(struct qp_model *model, uint64_t ended_before_ns)
{
	GArray *held = model->throttling->held;
	guint count = 0;
	QP_FOR_EACH_VALUE(const struct ready_span, span, held) {
		if (span->end_ns >= ended_before_ns)
			break;
		notify_rest(model, span);
		count++;
	}
	if (count)
		g_array_remove_range(held, 0, count);
}

/* Each drain reads the counts after its watermark, and the one before last has been applied. */
void qp_throttling_advance(struct qp_model *model, uint64_t watermark_ns)
{
	struct qp_throttling *throttling = model->throttling;
	uint64_t polled_ns =
		MIN(throttling->watermarks[0], watermark_ns - MIN(watermark_ns, POLL_NS));
	throttling->counted_ns = polled_ns - MIN(polled_ns, POLL_MARGIN_NS);
	throttling->watermarks[0] = throttling->watermarks[1];
	throttling->watermarks[1] = watermark_ns;
	release(model, throttling->counted_ns);
}

/* A count that would explain the last spans comes too late for this reading, or never. */
void qp_throttling_finish(struct qp_model *model, bool at_trace_end)
{
	QP_FOR_EACH_VALUE(const struct ready_span, span, model->throttling->held)
		if (model->throttling->has_counted &&
		    (!at_trace_end || span->end_ns >= model->throttling->watermarks[1]))
			span->task->in_doubt_until_ns = span->end_ns;
	release(model, UINT64_MAX);
}

void qp_throttling_end_ready(struct qp_model *model, struct qp_task *task, uint64_t end_ns)
{
	struct ready_span span = { task, MAX(task->since_ns, task->throttled_since_ns), end_ns,
				   .certain = g_steal_pointer(&task->throttled_by) };
	GArray *held = model->throttling->held;
	if (!limit_of(model, task)) {
		notify_rest(model, &span);
		return;
	}
	g_array_append_val(held, span);
	if (g_array_index(held, struct ready_span, 0).end_ns + 2 * MAX_HOLD_NS < end_ns)
		release(model, end_ns - MAX_HOLD_NS);
}

static void mark(struct qp_task *task, const struct qp_cpu_limit *limit, uint64_t time_ns)
{
	if (task->thread.state != QP_READY)
		return;
	task->throttled_by = limit;
	task->throttled_since_ns = time_ns;
}

static bool is_real_time(int32_t priority)
{
	return priority < 0 && priority != QP_DEADLINE_PRIORITY;
}

static const struct qp_cpu_limit *likely_limit(struct qp_model *model, const struct qp_task *task)
{
	if (task->thread.priority == QP_DEADLINE_PRIORITY)
		return intern(model, (struct qp_cpu_limit){ .kind = QP_LIMIT_DEADLINE });
	if (is_real_time(task->thread.priority))
		return intern(model, model->throttling->real_time);
	return limit_of(model, task)
		       ? limit_of(model, task)
		       : intern(model, (struct qp_cpu_limit){ .kind = QP_LIMIT_CGROUP });
}

/* The idle task's is the lowest class. */
static int class_of(int32_t priority)
{
	return priority == QP_DEADLINE_PRIORITY ? 3 : priority < 0 ? 2 : 1;
}

void qp_throttling_switch_in(struct qp_model *model, struct qp_task *next,
			     const struct qp_record *record)
{
	struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	struct qp_task *previous = g_steal_pointer(&cpu->preempted);
	int32_t priority = record->switched.priority;
	if (priority == QP_NO_PRIORITY)
		return;
	/* The limit held up every real-time thread of this CPU, also one that woke meanwhile. */
	if (next && is_real_time(priority) && cpu->real_time_throttled_ns &&
	    !g_str_has_prefix(next->thread.name, "migration/")) {
		if (!next->throttled_by)
			mark(next, intern(model, model->throttling->real_time),
			     cpu->real_time_throttled_ns);
		cpu->real_time_throttled_ns = 0;
	}
	if (!previous || previous->since_ns != record->time_ns ||
	    (next && class_of(priority) >= class_of(previous->thread.priority)))
		return;
	if (!previous->throttled_by)
		mark(previous, likely_limit(model, previous), record->time_ns);
	if (is_real_time(previous->thread.priority))
		cpu->real_time_throttled_ns = record->time_ns;
}

void qp_throttling_begin(struct qp_model *model, struct qp_task *task,
			 const struct qp_record *record)
{
	struct qp_cpu_limit limit = record->throttle.limit;
	const struct qp_cpu_limit *known = limit_of(model, task);
	if (known && known->allowed_ns == limit.allowed_ns && known->period_ns == limit.period_ns)
		limit.cgroup = known->cgroup;
	mark(task, intern(model, limit), record->time_ns);
}

static uint64_t length_of(const struct ready_span *span)
{
	return span->end_ns - MIN(span->begin_ns, span->end_ns);
}

static int compare_lengths(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(length_of(left), length_of(right));
}

static int compare_beginnings(gconstpointer left, gconstpointer right)
{
	return qp_smaller_first(((const struct ready_span *)left)->begin_ns,
				((const struct ready_span *)right)->begin_ns);
}

static bool overlaps_any(const GArray *spans, const struct ready_span *other)
{
	QP_FOR_EACH_VALUE(const struct ready_span, span, spans)
		if (span->begin_ns < other->end_ns && other->begin_ns < span->end_ns)
			return true;
	return false;
}

/*
 * When the group was throttled: in its longest spans, as far as the count pays for them. The count
 * is summed over CPUs and periods, and a span far too short for its share is a preemption.
 */
static GArray *find_throttlings(const struct qp_model *model, const GArray *spans,
				const struct qp_cpu_limit *limit, const struct qp_record *count)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct ready_span));
	g_autoptr(GArray) by_length = g_array_copy((GArray *)spans);
	g_array_sort(by_length, compare_lengths);
	uint64_t throttled_ns = count->throttle.throttled_ns;
	uint64_t counted_ns = MIN(model->throttling->counted_ns, count->time_ns);
	uint64_t periods = 1 + (count->time_ns - counted_ns) / MAX(limit->period_ns, QP_MS);
	uint64_t least_ns = throttled_ns / periods / MAX(model->facts.cpu_count, 1) / 2;
	QP_FOR_EACH_VALUE(struct ready_span, span, by_length) {
		span->end_ns = span->begin_ns + MIN(length_of(span), throttled_ns);
		if (length_of(span) <= least_ns)
			break;
		if (overlaps_any(found, span))
			continue;
		g_array_append_val(found, *span);
		throttled_ns -= length_of(span);
		least_ns = MAX(least_ns, length_of(span) / 2);
	}
	g_array_sort(found, compare_beginnings);
	return found;
}

/* Those that are held, and those of this process that go on. */
static GArray *take_spans(struct qp_model *model, int32_t pid, const struct qp_cpu_limit *limit,
			  uint64_t time_ns)
{
	GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct ready_span));
	g_autoptr(GArray) held = g_steal_pointer(&model->throttling->held);
	model->throttling->held = g_array_new(FALSE, FALSE, sizeof(struct ready_span));
	QP_FOR_EACH_VALUE(const struct ready_span, span, held)
		g_array_append_val(limit_of(model, span->task) == limit ? spans
									: model->throttling->held,
				   *span);
	const GPtrArray *tasks = g_hash_table_lookup(model->processes, GINT_TO_POINTER(pid));
	QP_FOR_EACH(struct qp_task, task, tasks) {
		struct ready_span span = { task, MAX(task->since_ns, task->throttled_since_ns),
					   time_ns, .goes_on = true };
		if (task->thread.state == QP_READY && !task->throttled_by)
			g_array_append_val(spans, span);
	}
	return spans;
}

static void notify_overlap(struct qp_model *model, const struct ready_span *span,
			   const struct ready_span *throttling, const struct qp_cpu_limit *limit)
{
	struct qp_task *task = span->task;
	uint64_t begin_ns = MAX(span->begin_ns, throttling->begin_ns);
	uint64_t end_ns = MIN(span->end_ns, throttling->end_ns);
	if (begin_ns >= end_ns)
		return;
	notify_doubt(model, task, span->begin_ns, begin_ns);
	notify(model, task, limit, begin_ns, end_ns, false);
	/* If the span goes on, this part of it must not use up the next count too. */
	if (!task->throttled_by)
		task->throttled_since_ns = MAX(task->throttled_since_ns, end_ns);
}

static void explain_count(struct qp_model *model, int32_t pid, const struct qp_cpu_limit *limit,
			  const struct qp_record *record)
{
	g_autoptr(GArray) spans = take_spans(model, pid, limit, record->time_ns);
	g_autoptr(GArray) throttlings = find_throttlings(model, spans, limit, record);
	QP_FOR_EACH_VALUE(const struct ready_span, span, spans) {
		span->task->in_doubt_until_ns = record->time_ns;
		QP_FOR_EACH_VALUE(const struct ready_span, throttling, throttlings)
			if (!span->certain)
				notify_overlap(model, span, throttling, limit);
		/* The next count may yet explain one that goes on. */
		if (!span->goes_on)
			notify_rest(model, span);
	}
}

/* No span was held while the limit was not known. */
static void doubt_the_past(struct qp_model *model, const GPtrArray *tasks,
			   const struct qp_record *record)
{
	uint64_t reach_ns = MIN(record->throttle.throttled_ns + POLL_NS, record->time_ns);
	QP_FOR_EACH(struct qp_task, task, tasks) {
		task->in_doubt_until_ns = record->time_ns;
		notify_doubt(model, task, record->time_ns - reach_ns, task->since_ns);
	}
}

void qp_throttling_set_limit(struct qp_model *model, int32_t pid, const struct qp_record *record)
{
	struct qp_throttling *throttling = model->throttling;
	const struct qp_cpu_limit *told = &record->throttle.limit;
	if (told->kind == QP_LIMIT_REAL_TIME) {
		throttling->real_time = *told;
		return;
	}
	if (!pid)
		return;
	const struct qp_cpu_limit *limit = told->allowed_ns ? intern(model, *told) : NULL;
	bool was_known = g_hash_table_lookup(throttling->of_process, GINT_TO_POINTER(pid));
	g_hash_table_insert(throttling->of_process, GINT_TO_POINTER(pid), (gpointer)limit);
	const GPtrArray *tasks = g_hash_table_lookup(model->processes, GINT_TO_POINTER(pid));
	if (!limit || !record->throttle.throttled_ns || !tasks)
		return;
	throttling->has_counted = true;
	if (!was_known)
		doubt_the_past(model, tasks, record);
	else
		explain_count(model, pid, limit, record);
}
