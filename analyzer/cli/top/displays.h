/* The two ways to show a watch. Each returns when the user, a signal or --duration ends it. */
#pragma once
#include "analyzer/cli/top/tables.h"
#include "analyzer/cli/top/watch.h"

struct qp_top_display {
	struct qp_top_view view;
	int64_t interval_us;
	bool only_threads;
	bool json;      /* batch only */
	unsigned limit; /* batch only: of a table's rows; 0 is all */
};

bool qp_top_show_screen(struct qp_watch *watch, const struct qp_top_display *display,
			GError **error);
/* Also ends when the watch is over, with the sums. */
bool qp_top_print_batch(struct qp_watch *watch, const struct qp_top_display *display,
			GError **error);
