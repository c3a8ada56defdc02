/* What each path answers. docs/viewer.md lists them, and they stay. */
#pragma once
#include "analyzer/viewer/http.h"
#include "analyzer/viewer/queries.h"
#include "analyzer/viewer/studio.h"

struct qp_site {
	struct qp_open_trace *trace;
	struct qp_studio *studio;
	const char *old_trace, *target; /* what the page's forms start with, or NULL */
};

/* A qp_handler, whose data is the site. */
char *qp_site_answer(void *site, const struct qp_request *request, GError **error);
