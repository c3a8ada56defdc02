#include "common/recording_options.h"

/* As file names, values stay the bytes that they are in any locale. */
#define TEXT G_OPTION_ARG_FILENAME
#define LIST G_OPTION_ARG_FILENAME_ARRAY
#define FLAG G_OPTION_ARG_NONE
#define MEMBER(name) #name, offsetof(struct qp_recording_options, name)

static const struct option {
	const char *member;
	size_t offset;
	enum qp_option_group group;
	GOptionArg kind;
	const char *name, *help, *value_name;
} table[] = {
	{ MEMBER(target), QP_OPTIONS_COMMON, TEXT, "target", "Record on another machine, by ssh",
	  "USER@HOST" },
	{ MEMBER(keep_last), QP_OPTIONS_COMMON, TEXT, "keep-last",
	  "Let the relay keep only this much of each stream", "SIZE" },
	{ MEMBER(scheduler), QP_OPTIONS_COMMON, TEXT, "scheduler",
	  "auto, lttng, bpf, perf, perf-switch, self or none", "SOURCE" },
	{ MEMBER(system_wide), QP_OPTIONS_COMMON, FLAG, "system-wide",
	  "Every thread and every instrumented process", NULL },
	{ MEMBER(events), QP_OPTIONS_COMMON, LIST, "event",
	  "Record the program's own LTTng events too", "PATTERN" },
	{ MEMBER(include), QP_OPTIONS_COMMON, LIST, "include",
	  "Only NAME, block:NAME or module:NAME", "PATTERN" },
	{ MEMBER(exclude), QP_OPTIONS_COMMON, LIST, "exclude", "Leave these out", "PATTERN" },
	{ MEMBER(max_depth), QP_OPTIONS_COMMON, TEXT, "max-depth", "Leave out calls nested deeper",
	  "N" },
	{ MEMBER(min_duration), QP_OPTIONS_COMMON, TEXT, "min-duration",
	  "Only count and sum shorter calls", "DURATION" },
	{ MEMBER(overhead), QP_OPTIONS_COMMON, TEXT, "overhead",
	  "What a `qprof cc` build may spend on recording (3%)", "PERCENT|off" },
	{ MEMBER(keep), QP_OPTIONS_COMMON, LIST, "keep", "Never drop these to meet --overhead",
	  "PATTERN" },
	{ MEMBER(suspended), QP_OPTIONS_COMMON, FLAG, "suspended",
	  "Record no function until `resume`", NULL },
	{ MEMBER(flight_recorder), QP_OPTIONS_BUFFERS, FLAG, "flight-recorder",
	  "Keep the last seconds in memory; save on a trigger", NULL },
	{ MEMBER(slower_than), QP_OPTIONS_BUFFERS, LIST, "slower-than",
	  "Save when a call takes longer", "FUNCTION=DURATION" },
	{ MEMBER(late), QP_OPTIONS_BUFFERS, LIST, "late",
	  "Save when a periodic call begins later than this", "FUNCTION=DURATION" },
	{ MEMBER(max_snapshots), QP_OPTIONS_BUFFERS, TEXT, "max-snapshots",
	  "End after saving this many (" G_STRINGIFY(QP_DEFAULT_MAX_SNAPSHOTS) ")", "N" },
	{ MEMBER(buffer_size), QP_OPTIONS_BUFFERS, TEXT, "buffer-size",
	  "Of LTTng's buffer for function records", "SIZE" },
	{ MEMBER(environment), QP_OPTIONS_LAUNCH, LIST, "env", "Set a variable for the program",
	  "NAME=VALUE" },
	{ MEMBER(cwd), QP_OPTIONS_LAUNCH, TEXT, "cwd", "Start the program in this folder", "DIR" },
	{ MEMBER(sample), QP_OPTIONS_METHODS, FLAG, "sample",
	  "Sample stacks; needs no instrumentation", NULL },
	{ MEMBER(probes), QP_OPTIONS_METHODS, LIST, "probe", "Trace these through kernel probes",
	  "PATTERN" },
};

#define FOR_EACH_OPTION(item)                                                                      \
	for (const struct option *(item) = table; (item) < table + G_N_ELEMENTS(table); (item)++)
#define VALUE(type, options, option) G_STRUCT_MEMBER(type, options, (option)->offset)

void qp_recording_options_clear(struct qp_recording_options *options)
{
	FOR_EACH_OPTION(option)
	{
		if (option->kind == TEXT)
			g_free(VALUE(char *, options, option));
		else if (option->kind == LIST)
			g_strfreev(VALUE(char **, options, option));
	}
	*options = (struct qp_recording_options){ 0 };
}

void qp_recording_options_declare(struct qp_recording_options *options, unsigned groups,
				  GOptionContext *context)
{
	FOR_EACH_OPTION(option)
	{
		const GOptionEntry entries[] = {
			{ option->name, 0, 0, option->kind,
			  G_STRUCT_MEMBER_P(options, option->offset), option->help,
			  option->value_name },
			G_OPTION_ENTRY_NULL,
		};
		if (option->group & groups)
			g_option_context_add_main_entries(context, entries, NULL);
	}
}

static const struct option *find(const char *member)
{
	FOR_EACH_OPTION(option)
	{
		if (g_str_equal(option->member, member))
			return option;
	}
	return NULL;
}

bool qp_recording_options_is_flag(const char *member)
{
	const struct option *option = find(member);
	return option && option->kind == FLAG;
}

bool qp_recording_options_set(struct qp_recording_options *options, const char *member,
			      const char *text, GError **error)
{
	const struct option *option = *text ? find(member) : NULL;
	g_autoptr(GError) wrong = NULL;
	if (option && option->kind == FLAG)
		VALUE(gboolean, options, option) = TRUE;
	else if (option && option->kind == TEXT)
		VALUE(char *, options, option) = g_strdup(text);
	else if (option)
		g_shell_parse_argv(text, NULL, &VALUE(char **, options, option), &wrong);
	return !wrong || wrong->code == G_SHELL_ERROR_EMPTY_STRING ||
	       qp_fail_usage(error, "in '%s': %s", member, wrong->message);
}

static void add_word(GStrvBuilder *words, const struct option *option, const char *value)
{
	g_autofree char *word = g_strconcat("--", option->name, value ? "=" : NULL, value, NULL);
	if (!value || *value)
		g_strv_builder_add(words, word);
}

GStrv qp_recording_options_to_words(const struct qp_recording_options *options)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	FOR_EACH_OPTION(option)
	{
		if (option->kind == FLAG && VALUE(const gboolean, options, option))
			add_word(words, option, NULL);
		if (option->kind == TEXT && VALUE(char *const, options, option))
			add_word(words, option, VALUE(char *const, options, option));
		char **list = option->kind == LIST ? VALUE(char **const, options, option) : NULL;
		for (; list && *list; list++)
			add_word(words, option, *list);
	}
	return g_strv_builder_end(words);
}
