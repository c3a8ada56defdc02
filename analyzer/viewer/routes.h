/* What each path answers. docs/viewer.md lists them, and they stay. */
#pragma once
#include "analyzer/viewer/capture_controller.h"
#include "analyzer/viewer/http.h"
#include "analyzer/viewer/queries.h"

struct qp_web_app {
	struct qp_open_trace *trace;
	struct qp_capture_controller *controller;
	const char *old_trace, *target; /* what the page's forms start with, or NULL */
	bool full_names;
};

/* A qp_handler, whose data is the site. */
char *qp_site_answer(void *site, const struct qp_request *request, GError **error);
