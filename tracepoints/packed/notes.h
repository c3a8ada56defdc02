/* What each note of the hooks tells the user, in a report or, with no calls to report, at once. */
#pragma once
#include "tracepoints/packed/format.h"

/* NULL for a note of a later release. */
static inline const char *qp_packed_note_text(uint64_t note)
{
	switch (note) {
	case QP_NOTE_UNSAFE_COUNTER:
		return "A thread changed CPU, and the cycle counter is not known to agree between "
		       "CPUs, so times may be wrong. Record again without QPROF_METHOD=1.";
	case QP_NOTE_TOO_DEEP:
		return "A stack grew too deep to follow; the calls beyond were not recorded, and "
		       "count as their caller's own time.";
	case QP_NOTE_FILTERED:
		return "Only chosen functions were recorded; the time of the others counts as "
		       "their callers' own.";
	case QP_NOTE_SANDBOXED:
		return "The program installed a seccomp filter. From then on the hooks gave up "
		       "what needs more system calls than a thread library makes, so some events, "
		       "states or child processes may be missing. Run it without the filter to "
		       "record all.";
	case QP_NOTE_OTHER_HOOKS:
		return "The calls of a library are missing: they go to libc's empty hooks, as "
		       "happens with RTLD_DEEPBIND. Their time counts as their callers' own. Link "
		       "the library with -lqprof.";
	case QP_NOTE_OTHER_NAMESPACE:
		return "The calls of libraries that were loaded with dlmopen() are missing, and "
		       "their time counts as their callers' own. Load them with dlopen(), or "
		       "record with --sample.";
	case QP_NOTE_UNRECORDED_CHILD:
		return "The calls of a forked child are missing, and are counted as lost events: "
		       "it had no free file descriptor, or could not reach the recorder. Leave it "
		       "a few descriptors ('ulimit -n').";
	case QP_NOTE_CLEARED_ENVIRONMENT:
		return "A program was started with an environment that lacks qprof's variables, as "
		       "by `env -i`, so any calls of its own are missing. Pass on LD_PRELOAD and "
		       "the variables that begin with QPROF_.";
	case QP_NOTE_UNSEEN_SWITCH:
		return "The program switches stacks with code of its own, so the time between the "
		       "calls on either side of a switch is unknown. Instrument the function that "
		       "switches to narrow that time.";
	case QP_NOTE_REPLACED_PRELOAD:
		return "A program was started without libqprof.so in LD_PRELOAD, so any calls of "
		       "its own are missing unless it is linked with -lqprof. Add to LD_PRELOAD "
		       "instead of replacing it.";
	case QP_NOTE_OTHER_NETWORK:
		return "A program was started in another network namespace and without qprof's "
		       "descriptor, so any calls of its own are missing. Leave inherited "
		       "descriptors open, or run `qprof record` in that namespace.";
	case QP_NOTE_UNPATCHED:
		return "The system forbids the program to write to its code, so the calls of "
		       "binaries built with 'qprof cc' are missing. Lift that rule (a seccomp "
		       "filter, MemoryDenyWriteExecute, SELinux), record with --sample, or build "
		       "with -finstrument-functions.";
	default:
		return NULL;
	}
}
