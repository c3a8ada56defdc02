#include "analyzer/output/blind_spots.h"

#include "common/numbers.h"

#define NOTABLE_PERMILLE 200

void qp_note_blind_spots(GPtrArray *notes, const struct qp_facts *facts,
			 const uint64_t ns_by_kind[QP_CAUSE_KIND_COUNT])
{
	/* A short recording may have no event of a kind that it would have shown. */
	bool shows_all = facts->has_details && facts->scheduler >= QP_SCHEDULER_PERF;
	/* lttng-modules may lack perf events beside it, or its probe for timers. */
	bool is_certain = shows_all && facts->scheduler != QP_SCHEDULER_LTTNG;
	uint64_t running_ns = ns_by_kind[QP_CAUSE_OWN_CODE] + ns_by_kind[QP_CAUSE_THREAD];
	const struct {
		bool is_shown;
		uint64_t hidden_in_ns;
		const char *what;
	} spots[] = {
		{ facts->has_faults || is_certain, running_ns,
		  "page faults from a thread's own code" },
		{ facts->has_kernel_time || shows_all, running_ns,
		  "long system calls from a thread's own code" },
		{ facts->has_details, ns_by_kind[QP_CAUSE_PREEMPTED] + ns_by_kind[QP_CAUSE_READY],
		  "a cgroup's CPU limit from a preemption" },
		{ facts->has_deadlines || is_certain, ns_by_kind[QP_CAUSE_TIMER],
		  "a late timer from the time that was asked for" },
		{ facts->has_senders || shows_all, ns_by_kind[QP_CAUSE_IO],
		  "a packet of a local sender from other I/O" },
	};
	uint64_t all_ns = 0;
	for (enum qp_cause_kind kind = 0; kind < QP_CAUSE_KIND_COUNT; kind++)
		all_ns += ns_by_kind[kind];
	g_autoptr(GString) list = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(spots); i++)
		if (!spots[i].is_shown &&
		    qp_permille(spots[i].hidden_in_ns, all_ns) >= NOTABLE_PERMILLE)
			g_string_append_printf(list, "%s%s", list->len ? ", or " : "",
					       spots[i].what);
	if (list->len)
		g_ptr_array_add(notes,
				g_strdup_printf("This trace cannot tell %s. The source 'bpf' can; "
						"'qprof doctor' tells what it needs.",
						list->str));
}
