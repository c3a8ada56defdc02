#include "common/lines.h"

#include <errno.h>
#include <unistd.h>

static void end_line(struct qp_line_reader *lines, GStrvBuilder *complete)
{
	g_strv_builder_add(complete, lines->unfinished->str);
	g_string_truncate(lines->unfinished, 0);
}

GStrv qp_line_reader_read(struct qp_line_reader *lines)
{
	g_autoptr(GStrvBuilder) complete = g_strv_builder_new();
	if (!lines->unfinished)
		lines->unfinished = g_string_new(NULL);
	char bytes[4096];
	ssize_t count = read(lines->fd, bytes, sizeof(bytes));
	for (ssize_t i = 0; i < count; i++) {
		if (bytes[i] == '\n')
			end_line(lines, complete);
		else if (lines->unfinished->len <= QP_MAX_LINE)
			g_string_append_c(lines->unfinished, bytes[i]);
	}
	if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
		if (lines->unfinished->len)
			end_line(lines, complete);
		lines->fd = -1;
	}
	return g_strv_builder_end(complete);
}

void qp_line_reader_clear(struct qp_line_reader *lines)
{
	if (lines->unfinished)
		g_string_free(g_steal_pointer(&lines->unfinished), true);
}
