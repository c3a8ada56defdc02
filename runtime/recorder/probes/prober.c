#include "runtime/recorder/probes/prober.h"

#include "runtime/recorder/clock.h"
#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/probes/calls.h"
#include "runtime/recorder/probes/sites.h"
#include "runtime/recorder/probes/uprobes.h"
#include "runtime/recorder/stacks/libraries.h"

#define BACKTRACE_BYTES 16384

/* Backtraces are large. In a lane of their own, losing some leaves the counts exact. */
enum {
	MAPPING_LANE,
	HIT_LANE,
	BACKTRACE_LANE,
	LANES
};

static const struct qp_ring_layout lanes[LANES] = {
	[MAPPING_LANE] = { .bytes = 1 << 20 },
	[HIT_LANE] = { .bytes = 16 << 20, .raw = true },
	[BACKTRACE_LANE] = { 64 << 20, true, QP_UNWIND_REGISTERS, BACKTRACE_BYTES },
};

struct prober {
	struct qp_source source;
	bool backtrace, paused;
	struct qp_address_spaces spaces;
	GPtrArray *probes, *sites;
	struct qp_uprobes uprobes;
	struct qp_rings *rings;
	struct qp_probed_calls calls;
	uint64_t lost_backtraces;
};

static void on_hit(struct prober *prober, const struct qp_perf_record *record)
{
	struct qp_tracepoint_header header;
	memcpy(&header, record->raw, sizeof(header));
	enum qp_uprobe_event event = QP_UPROBE_ENTRY;
	while (event > 0 && prober->uprobes.events[event].id != header.id)
		event--;
	const struct qp_tracepoint *tracepoint = &prober->uprobes.events[event];
	struct qp_probe_hit hit = {
		.record = record,
		.site = prober->sites->pdata[qp_tracepoint_integer(tracepoint, QP_UPROBE_INDEX,
								   record->raw)],
		.address = qp_tracepoint_integer(tracepoint, QP_UPROBE_ADDRESS, record->raw),
		.stack_pointer =
			qp_tracepoint_integer(tracepoint, QP_UPROBE_STACK_POINTER, record->raw),
	};
	if (event == QP_UPROBE_ENTRY)
		hit.return_address =
			qp_tracepoint_integer(tracepoint, QP_UPROBE_RETURN_ADDRESS, record->raw);
	if (event == QP_UPROBE_EXIT)
		qp_probed_calls_take_return_probe(&prober->calls, &hit);
	else if (record->lane == BACKTRACE_LANE)
		qp_probed_calls_take_backtrace(&prober->calls, &hit);
	else
		qp_probed_calls_take_site(&prober->calls, &hit);
}

static void on_loss(struct prober *prober, const struct qp_perf_record *record)
{
	if (record->lane == BACKTRACE_LANE) {
		prober->lost_backtraces += record->lost;
	} else if (record->lane == MAPPING_LANE) {
		qp_address_spaces_refresh(&prober->spaces);
	} else {
		QP_BATCH_ADD(&prober->calls.writer.batch, record, QP_ENTRY_LOSS, NULL,
			     record->until_ns - record->time_ns, record->lost);
		qp_probed_calls_interrupt(&prober->calls, QP_ENTRY_GAP, record->time_ns);
	}
}

static void handle(const struct qp_perf_record *record, void *data)
{
	struct prober *prober = data;
	if (record->type == PERF_RECORD_LOST)
		on_loss(prober, record);
	else if (record->type != PERF_RECORD_SAMPLE)
		qp_address_spaces_update(&prober->spaces, record);
	else if (!prober->paused)
		on_hit(prober, record);
	if (qp_perf_record_ends_code(record))
		qp_probed_calls_end_thread(&prober->calls, record);
	qp_batch_emit_if_full(&prober->calls.writer.batch);
}

static void drain(struct qp_source *source)
{
	struct prober *prober = (struct prober *)source;
	qp_rings_drain(prober->rings, handle, prober);
	qp_code_files_emit_names(prober->spaces.files, false);
	qp_batch_emit(&prober->calls.writer.batch);
}

static void set_paused(struct qp_source *source, bool paused)
{
	struct prober *prober = (struct prober *)source;
	if (paused) {
		drain(source);
		qp_probed_calls_interrupt(&prober->calls, QP_ENTRY_STOP, qp_now_ns());
	}
	qp_rings_set_enabled(prober->rings, BACKTRACE_LANE, !paused);
	qp_rings_set_enabled(prober->rings, HIT_LANE, !paused);
	/* What came while the events were half on is dropped. */
	prober->paused = true;
	drain(source);
	prober->paused = paused;
}

static int due_fd(struct qp_source *source)
{
	return qp_rings_fd(((struct prober *)source)->rings);
}

static void repeat_definitions(struct qp_source *source)
{
	qp_code_files_emit_names(((struct prober *)source)->spaces.files, true);
}

static void destroy(struct qp_source *source)
{
	struct prober *prober = (struct prober *)source;
	/*
	 * The mapping event is closed last. That waits for any thread that is forking or exiting,
	 * and so still has copies of the other events.
	 */
	qp_rings_destroy(prober->rings);
	if (prober->sites)
		qp_uprobes_remove(&prober->uprobes);
	if (prober->lost_backtraces)
		qp_warn("backtraces came too fast, so %zu calls have only their nearest caller; "
			"probe fewer functions",
			(size_t)prober->lost_backtraces);
	qp_probed_calls_deinit(&prober->calls);
	g_clear_pointer(&prober->sites, g_ptr_array_unref);
	g_clear_pointer(&prober->probes, g_ptr_array_unref);
	qp_address_spaces_deinit(&prober->spaces);
	g_free(prober);
}

static void follow(struct qp_source *source, pid_t pid)
{
	struct prober *prober = (struct prober *)source;
	qp_rings_follow(prober->rings, pid);
	qp_address_spaces_get(&prober->spaces, pid);
}

static const struct qp_source_ops ops = { drain, destroy, due_fd, set_paused, repeat_definitions,
					  follow };

struct qp_source *qp_prober_create(const struct qp_probe_options *options,
				   const struct qp_source_target *target, GError **error)
{
	struct prober *prober = g_new0(struct prober, 1);
	prober->source.ops = &ops;
	prober->backtrace = options->backtrace;
	qp_address_spaces_init(&prober->spaces);
	qp_probed_calls_init(&prober->calls, &prober->spaces);
	prober->calls.adds_callers = options->backtrace;
	g_autoptr(GPtrArray) files = qp_libraries_of(&prober->spaces, target);
	prober->probes = qp_probes_select(options, files, prober->spaces.files, error);
	if (prober->probes)
		prober->sites = qp_sites_plan(prober->probes, files);
	if (prober->sites && qp_uprobes_define(&prober->uprobes, prober->sites, error))
		return &prober->source;
	destroy(&prober->source);
	return NULL;
}

static bool open_events(struct prober *prober, pid_t pid, GError **error)
{
	const struct qp_tracepoint *events = prober->uprobes.events;
	if (!qp_rings_add(prober->rings, MAPPING_LANE, QP_MAPPING_EVENT, pid, error))
		return false;
	for (int event = 0; event < QP_UPROBE_EVENTS; event++)
		if (events[event].id &&
		    !qp_rings_add(prober->rings, HIT_LANE, qp_tracepoint_event(&events[event]), pid,
				  error))
			return false;
	/* Of two events on one tracepoint, the later fires first. */
	return !prober->backtrace ||
	       qp_rings_add(prober->rings, BACKTRACE_LANE,
			    qp_tracepoint_event(&events[QP_UPROBE_ENTRY]), pid, error);
}

bool qp_prober_start(struct qp_source *source, const struct qp_source_target *target,
		     GError **error)
{
	struct prober *prober = (struct prober *)source;
	prober->rings =
		qp_rings_create(lanes, prober->backtrace ? LANES : BACKTRACE_LANE, false, error);
	if (!prober->rings || !open_events(prober, target->pid, error))
		return false;
	qp_address_spaces_add_target(&prober->spaces, target);
	/* An attached process ran on while the probes went in, one by one. */
	if (!target->before_exec)
		set_paused(source, false);
	qp_inform("probing %u function%s", prober->probes->len,
		  prober->probes->len == 1 ? "" : "s");
	return true;
}
