#include "common/help.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/error.h"
#include "common/text.h"

#define GAP "  "
/* The descriptions get at least this many fifths of the width. */
#define DESCRIPTION_FIFTHS 3

/* Where the two spaces before an option's description are. NULL if the line has none. */
static char *find_gap(char *line)
{
	return *line == ' ' ? strstr(line + strspn(line, " "), GAP) : NULL;
}

static unsigned find_column(char **lines, unsigned width)
{
	unsigned column = 0, last = width - width * DESCRIPTION_FIFTHS / 5;
	for (; *lines; lines++) {
		const char *gap = find_gap(*lines);
		unsigned needed =
			gap ? qp_text_width(*lines) - qp_text_width(gap + strlen(GAP)) : 0;
		if (needed <= last)
			column = MAX(column, needed);
	}
	return column ? column : last;
}

void qp_print_help(FILE *out, const char *text)
{
	unsigned width = qp_prose_width(out);
	g_autofree char *trimmed = g_strchomp(g_strdup(text));
	g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
	unsigned column = find_column(lines, width);
	for (char **line = lines; *line; line++) {
		char *gap = find_gap(*line);
		if (gap)
			*gap = '\0';
		unsigned used = qp_text_width(*line);
		bool shares_line = gap && used + strlen(GAP) <= column;
		if (!shares_line)
			qp_text_fold(out, *line,
				     (struct qp_folding){ width, 0, **line == ' ' ? 4 : 0 });
		if (!gap)
			continue;
		fprintf(out, "%s%*s", shares_line ? *line : "",
			(int)(shares_line ? column - used : column), "");
		qp_text_fold(out, g_strchug(gap + 1), (struct qp_folding){ width, column, column });
	}
}

/* GLib gives the callback of a main entry nothing to find its context by. */
static GOptionContext *parsed_context;

static gboolean show_help(const char *option G_GNUC_UNUSED, const char *value G_GNUC_UNUSED,
			  gpointer data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	char *text = g_option_context_get_help(parsed_context, FALSE, NULL);
	qp_print_help(stdout, text);
	g_free(text);
	bool is_written = fflush(stdout) == 0;
	if (!is_written)
		qp_inform("cannot write the help: %s", g_strerror(errno));
	exit(is_written ? 0 : QP_ERROR_FAILED);
}

bool qp_parse_options(GOptionContext *context, char ***argv, GError **error)
{
	const GOptionEntry entries[] = {
		{ "help", 'h', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK,
		  __extension__(void *) show_help, "Show this help", NULL },
		{ "help-all", '?', G_OPTION_FLAG_NO_ARG | G_OPTION_FLAG_HIDDEN,
		  G_OPTION_ARG_CALLBACK, __extension__(void *) show_help, NULL, NULL },
		G_OPTION_ENTRY_NULL,
	};
	parsed_context = context;
	g_option_context_set_help_enabled(context, FALSE);
	g_option_context_add_main_entries(context, entries, NULL);
	g_autoptr(GError) cause = NULL;
	return g_option_context_parse_strv(context, argv, &cause) ||
	       qp_fail_usage(error, "%s; '%s --help' lists the options", cause->message,
			     g_get_prgname());
}
