/* Warns of the patterns that match nothing, which most likely are mistyped. */
#include "runtime/recorder/clock.h"
#include "runtime/recorder/collector/choices.h"
#include "runtime/recorder/recording/recording.h"
#include "runtime/recorder/sampling/sampled_places.h"
#include "tracepoints/symbols/name_match.h"

/* A flight recorder may wait for days, so its user is told this long after the first call. */
#define PATIENCE_NS (2 * QP_SECOND)

/* The lists as the hooks have them. The collector has accepted them already. */
static struct qp_settings *settings_of(const struct qp_recording *recording)
{
	struct qp_collector_options options = recording->options->collector;
	struct qp_settings *settings = g_new0(struct qp_settings, 1);
	options.include = recording->include;
	options.exclude = recording->exclude;
	qp_choices_from_options(&options, settings, NULL);
	return settings;
}

static void warn_of_list(const char *option, const char *list, bool has_durations,
			 const struct qp_pattern_set *matched, const char *when)
{
	for (struct qp_text rest = qp_text_of(list); rest.length;) {
		struct qp_text pattern = qp_take_pattern(&rest);
		const char *equals =
			has_durations ? memrchr(pattern.at, '=', pattern.length) : NULL;
		size_t length = equals ? (size_t)(equals - pattern.at) : pattern.length;
		if (length && !qp_pattern_set_has(matched, qp_pattern_bit(pattern.at, length)) &&
		    (has_durations || !qp_sampled_places_have_inlined(pattern)))
			qp_warn("%s '%.*s' matches no function or block that was called%s. Check "
				"the name; one that was inlined has no calls.",
				equals && equals[1] == QP_LATE_MARK ? "--late" : option,
				(int)length, pattern.at, when);
	}
}

void qp_recording_watch_triggers(struct qp_recording *recording, uint64_t now_ns)
{
	const struct qp_collector_options *options = &recording->options->collector;
	if ((!options->slower_than && !options->late) || now_ns < recording->trigger_check_ns)
		return;
	struct qp_collector_totals totals = qp_collector_totals(recording->collector);
	if (!recording->trigger_check_ns) {
		recording->trigger_check_ns =
			totals.bytes || totals.method_bytes ? now_ns + PATIENCE_NS : 0;
		return;
	}
	recording->trigger_check_ns = QP_NEVER;
	g_autofree struct qp_settings *settings = settings_of(recording);
	warn_of_list("--slower-than", settings->slower_than, true, &totals.matched, " so far");
}

void qp_recording_warn_of_unmatched(const struct qp_recording *recording)
{
	const struct qp_pattern_set *matched = &recording->final_totals.matched;
	g_autofree struct qp_settings *settings = settings_of(recording);
	warn_of_list("--include", settings->include, false, matched, "");
	warn_of_list("--exclude", settings->exclude, false, matched, "");
	warn_of_list("--keep", settings->keep, false, matched, "");
	warn_of_list("--slower-than", settings->slower_than, true, matched, "");
}
