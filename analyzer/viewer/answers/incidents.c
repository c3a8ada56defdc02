#include "analyzer/viewer/answers/incidents.h"

#include "common/containers.h"
#include "common/loops.h"

/* An awaited thread is involved if it has one such part of the explained time. */
#define INVOLVED_PART 4

/* By its id, as each explanation may point into a model of its own. */
struct involved_thread {
	guint incident, host;
	int32_t tid;
	struct qp_interval during;
};

struct qp_incidents {
	GArray *involved;
	guint count;
};

struct qp_incidents *qp_incidents_create(void)
{
	struct qp_incidents *incidents = g_new0(struct qp_incidents, 1);
	incidents->involved = g_array_new(FALSE, FALSE, sizeof(struct involved_thread));
	return incidents;
}

void qp_incidents_destroy(struct qp_incidents *incidents)
{
	g_array_unref(incidents->involved);
	g_free(incidents);
}

static GArray *involved_in(const struct qp_why *why)
{
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct involved_thread));
	struct involved_thread one = { 0, why->found.host, why->found.call.thread->tid,
				       why->during };
	g_array_append_val(threads, one);
	QP_FOR_EACH(const struct qp_link, link, why->explanation->all_links) {
		if (link->blame.kind != QP_CAUSE_WAIT || !link->blame.other ||
		    link->ns < why->explanation->wall_ns / INVOLVED_PART)
			continue;
		one.tid = link->blame.other->tid;
		g_array_append_val(threads, one);
	}
	return threads;
}

static guint incident_of(const struct qp_incidents *incidents, const GArray *threads)
{
	QP_FOR_EACH_VALUE(const struct involved_thread, known, incidents->involved)
		QP_FOR_EACH_VALUE(const struct involved_thread, one, threads)
			if (one->host == known->host && one->tid == known->tid &&
			    one->during.begin_ns < known->during.end_ns &&
			    known->during.begin_ns < one->during.end_ns)
				return known->incident;
	return incidents->count;
}

guint qp_incidents_add(struct qp_incidents *incidents, const struct qp_why *why, bool *is_new)
{
	g_autoptr(GArray) threads = involved_in(why);
	guint incident = incident_of(incidents, threads);
	*is_new = incident == incidents->count;
	incidents->count += *is_new;
	QP_FOR_EACH_VALUE(struct involved_thread, one, threads)
		one->incident = incident;
	g_array_append_vals(incidents->involved, threads->data, threads->len);
	return incident;
}
