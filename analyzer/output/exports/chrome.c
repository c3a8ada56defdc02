/* Chrome's Trace Event JSON. Times are microseconds from an origin, so that doubles hold them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/exports/timeline.h"
#include "analyzer/output/json.h"
#include "analyzer/output/tags.h"
#include "common/duration.h"

/* Hosts are read in turn, and one that comes later may have begun earlier. */
#define ROOM_FOR_OTHER_HOSTS_NS (QP_SECOND * 24 * 3600)

struct chrome {
	FILE *out;
	const struct qp_tracks *tracks;
	bool has_events, has_early_events;
	uint64_t origin_ns, wakes;
};

static char *quote(const char *text)
{
	json_t *string = qp_json_text(text);
	char *quoted = json_dumps(string, JSON_ENCODE_ANY);
	json_decref(string);
	return quoted;
}

static void open_event(struct chrome *chrome, char phase, int32_t pid, int32_t tid)
{
	fprintf(chrome->out, "%s\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d",
		chrome->has_events ? "," : "{\"traceEvents\":[", phase, pid, tid);
	chrome->has_events = true;
}

static void write_time(const struct chrome *chrome, const char *key, uint64_t ns, uint64_t from_ns)
{
	uint64_t size = MAX(ns, from_ns) - MIN(ns, from_ns);
	fprintf(chrome->out, ",\"%s\":%s%" PRIu64 ".%03u", key, ns < from_ns ? "-" : "",
		size / QP_US, (unsigned)(size % QP_US));
}

static void open_timed(struct chrome *chrome, char phase, const struct qp_track *track,
		       uint64_t time_ns)
{
	if (!chrome->has_events) {
		uint64_t first_ns = qp_model_facts(track->host->model)->first_ns;
		uint64_t room_ns = chrome->tracks->hosts->len > 1 ? ROOM_FOR_OTHER_HOSTS_NS : QP_US;
		chrome->origin_ns = first_ns - MIN(first_ns, room_ns);
	}
	chrome->has_early_events |= time_ns < chrome->origin_ns;
	open_event(chrome, phase, track->pid, track->tid);
	write_time(chrome, "ts", time_ns, chrome->origin_ns);
}

static void open_slice(struct chrome *chrome, char phase, const struct qp_slice *slice)
{
	if (!slice->name->encoded)
		slice->name->encoded = quote(slice->name->text);
	open_timed(chrome, phase, slice->track, slice->begin_ns);
	fprintf(chrome->out, ",\"cat\":\"%s\",\"name\":%s", slice->category, slice->name->encoded);
}

static void close_slice(const struct chrome *chrome, const struct qp_slice *slice)
{
	for (unsigned i = 0; i < slice->detail_count; i++)
		fprintf(chrome->out, "%s\"%s\":%" PRId64, i ? "," : ",\"args\":{",
			slice->details[i].key, slice->details[i].value);
	if (slice->tags) {
		json_t *tags = qp_tags_json(slice->tags);
		fprintf(chrome->out, "%s\"tags\":", slice->detail_count ? "," : ",\"args\":{");
		json_dumpf(tags, chrome->out, JSON_COMPACT);
		json_decref(tags);
	}
	fputs(slice->detail_count || slice->tags ? "}}" : "}", chrome->out);
}

/*
 * A viewer adds `ts` and `dur` as doubles. If that misses the end by its last bit, the slice
 * overlaps the next one or outlasts its caller, so `dur` then takes the digits that make the sum
 * come out. Some viewers shift times first, so slices that always abut end a tenth of a nanosecond
 * early.
 */
static void write_duration(const struct chrome *chrome, const struct qp_slice *slice)
{
	double begin = (double)(int64_t)(slice->begin_ns - chrome->origin_ns) / QP_US;
	double end = (double)(int64_t)(slice->end_ns - chrome->origin_ns) / QP_US;
	char number[G_ASCII_DTOSTR_BUF_SIZE];
	uint64_t ns = slice->end_ns - slice->begin_ns;
	if (ns && (slice->track->kind == QP_TRACK_STATES || slice->track->kind == QP_TRACK_CPU)) {
		write_time(chrome, "dur", ns - 1, 0);
		fputc('9', chrome->out);
	} else if (begin + (double)ns / QP_US == end) {
		write_time(chrome, "dur", ns, 0);
	} else {
		fprintf(chrome->out, ",\"dur\":%s",
			g_ascii_dtostr(number, sizeof(number), end - begin));
	}
}

static void write_slice(void *chrome, const struct qp_slice *slice)
{
	open_slice(chrome, 'X', slice);
	write_duration(chrome, slice);
	close_slice(chrome, slice);
}

static void write_instant(void *data, const struct qp_slice *instant)
{
	struct chrome *chrome = data;
	open_slice(chrome, 'i', instant);
	fputs(",\"s\":\"t\"", chrome->out);
	close_slice(chrome, instant);
}

static void write_count(void *data, const struct qp_slice *instant, double value)
{
	struct chrome *chrome = data;
	char number[G_ASCII_DTOSTR_BUF_SIZE];
	if (!isfinite(value))
		return; /* JSON has no such numbers */
	open_slice(chrome, 'C', instant);
	fprintf(chrome->out, ",\"args\":{\"value\":%s}}",
		g_ascii_dtostr(number, sizeof(number), value));
}

static void write_wake(void *data, const struct qp_track *waker, const struct qp_track *woken,
		       uint64_t time_ns)
{
	struct chrome *chrome = data;
	chrome->wakes++;
	for (int is_end = 0; is_end <= 1; is_end++) {
		open_timed(chrome, is_end ? 'f' : 's', is_end ? woken : waker, time_ns);
		fprintf(chrome->out,
			",\"cat\":\"scheduler\",\"name\":\"wake-up\",\"id\":%" PRIu64 "%s}",
			chrome->wakes, is_end ? ",\"bp\":\"e\"" : "");
	}
}

static void write_name(struct chrome *chrome, const char *kind, int32_t pid, int32_t tid,
		       const char *name)
{
	char *quoted = quote(name);
	open_event(chrome, 'M', pid, tid);
	fprintf(chrome->out, ",\"name\":\"%s\",\"args\":{\"name\":%s}}", kind, quoted);
	free(quoted);
}

static void describe(struct chrome *chrome, const struct qp_track *track, GHashTable *processes)
{
	const char *process = g_hash_table_lookup(processes, GINT_TO_POINTER(track->pid));
	if (process)
		write_name(chrome, "process_name", track->pid, track->tid, process);
	g_hash_table_remove(processes, GINT_TO_POINTER(track->pid));
	if (track->kind == QP_TRACK_COUNTER)
		return;
	g_autofree char *name = qp_track_name(track);
	write_name(chrome, "thread_name", track->pid, track->tid, name);
	/* A thread's states go right above its calls. */
	int64_t order = track->thread ? 2 * (int64_t)track->thread->index : (int64_t)track->subject;
	open_event(chrome, 'M', track->pid, track->tid);
	fprintf(chrome->out,
		",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%" PRId64 "}}",
		order + (track->kind != QP_TRACK_STATES));
}

static void finish(void *data)
{
	struct chrome *chrome = data;
	g_autoptr(GHashTable) processes = qp_tracks_name_processes(chrome->tracks);
	QP_FOR_EACH(const struct qp_track, track, chrome->tracks->all)
		if (track->is_described)
			describe(chrome, track, processes);
	fprintf(chrome->out,
		"%s\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"origin_ns\":\"%" PRIu64 "\"}}\n",
		chrome->has_events ? "" : "{\"traceEvents\":[", chrome->origin_ns);
	if (chrome->has_early_events)
		qp_warn("some events lie before the export's origin, and a viewer may drop them: "
			"export each trace by itself, or as perfetto");
}

static void *create(FILE *out, const struct qp_tracks *tracks)
{
	return g_memdup2(&(struct chrome){ .out = out, .tracks = tracks }, sizeof(struct chrome));
}

static const struct qp_timeline_writer writer = {
	.create = create,
	.finish = finish,
	.destroy = g_free,
	.end = write_slice,
	.instant = write_instant,
	.count = write_count,
	.wake = write_wake,
};

const struct qp_export_format qp_chrome_format = {
	.name = "chrome",
	.takes_min_duration = true,
	.timeline = &writer,
};
