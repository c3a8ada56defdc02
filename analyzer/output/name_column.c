#include "analyzer/output/name_column.h"

#include <string.h>

#include "analyzer/output/cut_name.h"
#include "common/text.h"

#define HANGING_INDENT 2

static bool wraps_names;

void qp_tables_wrap_names(void)
{
	wraps_names = true;
}

bool qp_tables_are_wrapping(void)
{
	return wraps_names;
}

static char *cut_keeping_mark(const char *name, unsigned room)
{
	g_autofree char *cut = qp_cut_arguments(name, room);
	if (qp_text_width(cut) <= room)
		return g_steal_pointer(&cut);
	const char *mark = qp_last_mark(name);
	if (!mark)
		return qp_cut_name(cut, room);
	g_autofree char *head = g_strndup(name, (gsize)(mark - name));
	g_autofree char *cut_head = qp_cut_name(head, room);
	return g_strconcat(cut_head, "\n", mark + 1, NULL);
}

struct qp_name_column qp_name_column_init(const GPtrArray *names, unsigned used, unsigned room,
					  bool is_folded)
{
	struct qp_name_column column = { names, used, room, is_folded || wraps_names, NULL, NULL };
	if (room == G_MAXUINT || column.is_folded)
		return column;
	column.cuts = g_new0(char *, names->len + 1);
	for (guint i = 0; i < names->len; i++)
		column.cuts[i] = cut_keeping_mark(names->pdata[i], room);
	column.is_confused = qp_find_confused_cuts((char **)names->pdata, column.cuts, names->len);
	return column;
}

void qp_name_column_deinit(struct qp_name_column *column)
{
	g_strfreev(column->cuts);
	g_free(column->is_confused);
}

/* A long one begins under the figures. Returns what is left of the line that it is on. */
static unsigned print_mark(const struct qp_name_column *column, const char *mark, FILE *out)
{
	unsigned width = column->used + column->room, needed = qp_text_width(mark);
	unsigned margin = MIN(column->used + HANGING_INDENT, width - MIN(needed, width));
	fprintf(out, "\n%*s", (int)margin, "");
	for (const char *end; *(end = qp_text_fitting(mark, width)); mark = end)
		fprintf(out, "%.*s\n", (int)(end - mark), mark);
	fputs(mark, out);
	return width - MIN(width, margin + qp_text_width(mark));
}

void qp_name_column_print(const struct qp_name_column *column, guint line, const char *details,
			  FILE *out)
{
	g_autofree char *whole = g_strconcat(column->names->pdata[line], details, NULL);
	if (qp_text_width(whole) <= column->room) {
		fprintf(out, "%s\n", whole);
		return;
	}
	if (column->is_folded || column->is_confused[line]) {
		qp_text_fold(out, whole,
			     (struct qp_folding){ column->used + column->room, column->used,
						  column->used + HANGING_INDENT });
		return;
	}
	g_auto(GStrv) parts = g_strsplit(column->cuts[line], "\n", 2);
	const char *head = parts[0] ? parts[0] : "";
	fputs(head, out);
	unsigned left = parts[0] && parts[1]
				? print_mark(column, parts[1], out)
				: column->room - MIN(column->room, qp_text_width(head));
	/* They begin with a space, which stays, so that a cut of theirs is not taken for the
	 * name's. */
	g_autofree char *cut = details && left > 1 ? qp_cut_name(details + 1, left - 1) : NULL;
	fprintf(out, "%s%s\n", cut ? " " : "", cut ? cut : "");
}
