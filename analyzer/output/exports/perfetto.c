/* Perfetto's protobuf format: tracks and their events. Its reader sorts the packets by time. */
#include "analyzer/output/exports/perfetto.h"

#include <string.h>

#define SEQUENCE_ID 1
/* The flags of a packet. */
#define CLEARS_NAMES 1
#define NEEDS_NAMES 2
/* Above every track's number. */
#define PROCESS_UUID(pid) (UINT64_C(1) << 32 | (uint32_t)(pid))

static void pack(struct qp_perfetto *perfetto, Pf__Packet *packet)
{
	Pf__Trace trace = PF__TRACE__INIT;
	packet->trusted_packet_sequence_id = SEQUENCE_ID;
	trace.n_packet = 1;
	trace.packet = &packet;
	g_byte_array_set_size(perfetto->bytes, (guint)pf__trace__get_packed_size(&trace));
	fwrite(perfetto->bytes->data, 1, pf__trace__pack(&trace, perfetto->bytes->data),
	       perfetto->out);
}

/* The release is not the target's: it tells the reader how we encode a thread's state. */
static void write_first_packet(struct qp_perfetto *perfetto)
{
	Pf__Utsname kernel = PF__UTSNAME__INIT;
	kernel.sysname = (char *)"Linux";
	kernel.release = (char *)"6.1.0-qprof";
	Pf__SystemInfo system = PF__SYSTEM_INFO__INIT;
	system.utsname = &kernel;
	Pf__Packet packet = PF__PACKET__INIT;
	packet.system_info = &system;
	packet.has_sequence_flags = true;
	packet.sequence_flags = CLEARS_NAMES;
	pack(perfetto, &packet);
}

void qp_perfetto_write(struct qp_perfetto *perfetto, Pf__Packet *packet)
{
	if (!perfetto->has_packets)
		write_first_packet(perfetto);
	perfetto->has_packets = true;
	pack(perfetto, packet);
}

static void write_track(struct qp_perfetto *perfetto, Pf__Track *track)
{
	Pf__Packet packet = PF__PACKET__INIT;
	packet.track_descriptor = track;
	qp_perfetto_write(perfetto, &packet);
}

static void describe_process(struct qp_perfetto *perfetto, int32_t pid, char *name)
{
	Pf__ProcessTrack process = PF__PROCESS_TRACK__INIT;
	process.pid = pid;
	process.process_name = name;
	Pf__Track descriptor = PF__TRACK__INIT;
	descriptor.uuid = PROCESS_UUID(pid);
	descriptor.process = &process;
	write_track(perfetto, &descriptor);
}

static void describe(void *data, const struct qp_track *track)
{
	struct qp_perfetto *perfetto = data;
	if (g_hash_table_add(perfetto->described_pids, GINT_TO_POINTER(track->pid)))
		describe_process(perfetto, track->pid, NULL);
	g_autofree char *name = qp_track_name(track);
	Pf__ThreadTrack thread = PF__THREAD_TRACK__INIT;
	Pf__CounterTrack counter = PF__COUNTER_TRACK__INIT;
	Pf__Track descriptor = PF__TRACK__INIT;
	descriptor.uuid = track->number;
	if (track->kind == QP_TRACK_CALLS) {
		thread.pid = track->pid;
		thread.tid = track->tid;
		thread.thread_name = name;
		descriptor.thread = &thread;
	} else {
		descriptor.name = name;
		descriptor.has_parent_uuid = true;
		descriptor.parent_uuid = PROCESS_UUID(track->pid);
		descriptor.counter = track->kind == QP_TRACK_COUNTER ? &counter : NULL;
	}
	write_track(perfetto, &descriptor);
}

/* The annotation that holds a call's tags. Its texts are valid UTF-8, and its own. */
struct tags_annotation {
	Pf__Annotation all, entries[QP_MAX_TAGS], *list[QP_MAX_TAGS];
};

static void tags_annotation_init(struct tags_annotation *annotation, const struct qp_tags *tags)
{
	Pf__Annotation *all = &annotation->all;
	pf__annotation__init(all);
	all->name = (char *)"tags";
	all->dict_entries = annotation->list;
	QP_FOR_EACH_TAG(tag, tags) {
		Pf__Annotation *entry = &annotation->entries[all->n_dict_entries];
		pf__annotation__init(annotation->list[all->n_dict_entries++] = entry);
		entry->name = g_utf8_make_valid(tag.name, -1);
		entry->string_value = tag.text ? g_utf8_make_valid(tag.text, -1) : NULL;
		entry->has_int_value = !tag.text;
		entry->int_value = tag.number;
	}
}

static void tags_annotation_deinit(struct tags_annotation *annotation)
{
	for (size_t i = 0; i < annotation->all.n_dict_entries; i++) {
		g_free(annotation->entries[i].name);
		g_free(annotation->entries[i].string_value);
	}
}

static void write_event(struct qp_perfetto *perfetto, const struct qp_slice *slice,
			Pf__TrackEvent *event, Pf__InternedData *names)
{
	Pf__Annotation annotations[QP_MAX_DETAILS], *list[QP_MAX_DETAILS + 1];
	for (unsigned i = 0; i < slice->detail_count; i++) {
		pf__annotation__init(list[i] = &annotations[i]);
		annotations[i].name = (char *)slice->details[i].key;
		annotations[i].has_int_value = true;
		annotations[i].int_value = slice->details[i].value;
	}
	event->n_debug_annotations = slice->detail_count;
	struct tags_annotation tags;
	if (slice->tags) {
		tags_annotation_init(&tags, slice->tags);
		list[event->n_debug_annotations++] = &tags.all;
	}
	event->debug_annotations = list;
	event->track_uuid = slice->track->number;
	Pf__Packet packet = PF__PACKET__INIT;
	packet.has_timestamp = true;
	packet.timestamp = slice->end_ns;
	packet.has_sequence_flags = event->has_name_iid;
	packet.sequence_flags = NEEDS_NAMES;
	packet.track_event = event;
	packet.interned_data = names;
	qp_perfetto_write(perfetto, &packet);
	if (slice->tags)
		tags_annotation_deinit(&tags);
}

static void write_named(struct qp_perfetto *perfetto, const struct qp_slice *slice,
			Pf__TrackEvent__Type type)
{
	Pf__EventName name = PF__EVENT_NAME__INIT, *list = &name;
	name.iid = slice->name->number;
	name.name = slice->name->text;
	Pf__InternedData names = PF__INTERNED_DATA__INIT;
	names.n_event_names = 1;
	names.event_names = &list;
	Pf__TrackEvent event = PF__TRACK_EVENT__INIT;
	event.type = type;
	event.has_name_iid = true;
	event.name_iid = name.iid;
	/* Functions are nearly all of a file, and need no word on what they are. */
	char *category = (char *)slice->category;
	event.n_categories = strcmp(category, "function") != 0;
	event.categories = &category;
	write_event(perfetto, slice, &event, slice->name->encoded ? NULL : &names);
	if (!slice->name->encoded)
		slice->name->encoded = strdup("");
}

static void write_begin(void *perfetto, const struct qp_slice *slice)
{
	struct qp_slice begin = *slice;
	begin.end_ns = slice->begin_ns;
	write_named(perfetto, &begin, PF__TRACK_EVENT__TYPE__BEGIN);
}

static void write_instant(void *perfetto, const struct qp_slice *instant)
{
	write_named(perfetto, instant, PF__TRACK_EVENT__TYPE__INSTANT);
}

static void write_end(void *perfetto, const struct qp_slice *slice)
{
	Pf__TrackEvent event = PF__TRACK_EVENT__INIT;
	event.type = PF__TRACK_EVENT__TYPE__END;
	write_event(perfetto, slice, &event, NULL);
}

static void write_count(void *perfetto, const struct qp_slice *instant, double value)
{
	Pf__TrackEvent event = PF__TRACK_EVENT__INIT;
	event.type = PF__TRACK_EVENT__TYPE__COUNTER;
	event.has_double_counter_value = true;
	event.double_counter_value = value;
	write_event(perfetto, instant, &event, NULL);
}

/* The scheduler's events name only threads: this puts each into its process. */
static void write_family(struct qp_perfetto *perfetto, const struct qp_track *track,
			 char *process_name)
{
	g_autofree char *name = qp_track_name(track);
	Pf__Process process = PF__PROCESS__INIT, *processes = &process;
	process.pid = track->pid;
	process.n_cmdline = 1;
	process.cmdline = &process_name;
	Pf__Thread thread = PF__THREAD__INIT, *threads = &thread;
	thread.tid = track->tid;
	thread.name = name;
	thread.tgid = track->pid;
	Pf__ProcessTree tree = PF__PROCESS_TREE__INIT;
	tree.n_processes = tree.n_threads = 1;
	tree.processes = &processes;
	tree.threads = &threads;
	Pf__Packet packet = PF__PACKET__INIT;
	packet.has_timestamp = true;
	packet.timestamp = track->thread->begin_ns;
	packet.process_tree = &tree;
	qp_perfetto_write(perfetto, &packet);
}

/* Threads take their names as they run, so the last ones are written again. */
static void finish(void *data)
{
	struct qp_perfetto *perfetto = data;
	qp_perfetto_flush_switches(perfetto);
	g_autoptr(GHashTable) names = qp_tracks_name_processes(perfetto->tracks);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct qp_track, track, perfetto->tracks->all) {
		char *name = g_hash_table_lookup(names, GINT_TO_POINTER(track->pid));
		if (track->is_described && g_hash_table_add(named, name))
			describe_process(perfetto, track->pid, name);
		if (track->kind != QP_TRACK_CALLS)
			continue;
		write_family(perfetto, track, name);
		if (track->is_described)
			describe(perfetto, track);
	}
}

static void *create(FILE *out, const struct qp_tracks *tracks)
{
	struct qp_perfetto *perfetto = g_new(struct qp_perfetto, 1);
	*perfetto = (struct qp_perfetto){ out,
					  tracks,
					  g_byte_array_new(),
					  false,
					  g_hash_table_new(NULL, NULL),
					  qp_perfetto_switches_create() };
	return perfetto;
}

static void destroy(void *data)
{
	struct qp_perfetto *perfetto = data;
	qp_perfetto_switches_destroy(perfetto->switches);
	g_hash_table_destroy(perfetto->described_pids);
	g_byte_array_unref(perfetto->bytes);
	g_free(perfetto);
}

static const struct qp_timeline_writer writer = {
	.create = create,
	.finish = finish,
	.destroy = destroy,
	.end = write_end,
	.instant = write_instant,
	.count = write_count,
	.describe = describe,
	.begin = write_begin,
	.on_span = qp_perfetto_on_span,
	.on_cpu_span = qp_perfetto_on_cpu_span,
};

const struct qp_export_format qp_perfetto_format = {
	.name = "perfetto",
	.is_binary = true,
	.takes_min_duration = true,
	.timeline = &writer,
};
