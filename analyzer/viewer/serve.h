/* Serves the page until a signal says to stop. */
#pragma once
#include "analyzer/viewer/queries.h"

struct qp_serving {
	uint16_t port;
	bool opens_browser;
	bool has_trace; /* else the page opens on its capture controls */
	const char *old_trace, *target;
};

bool qp_viewer_serve(const struct qp_reader *reader, const struct qp_serving *serving,
		     GError **error);
