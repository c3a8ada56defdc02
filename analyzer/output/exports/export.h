/* Writes a trace in another tool's format. */
#pragma once
#include "analyzer/store/profile.h"

/* As the command line and the sink are given them. NULL: not given. */
struct qp_export_words {
	const char *format, *output, *weight, *min_duration, *module;
};

struct qp_export;

/* Opens the output, which replaces an existing file only once it is whole. Borrows both. */
struct qp_export *qp_export_create(const struct qp_export_words *words,
				   struct qp_symbolizer *symbolizer, GError **error);
void qp_export_destroy(struct qp_export *export); /* accepts NULL */
typedef struct qp_export qp_export;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_export, qp_export_destroy)

/* A qp_prepare_model, whose data is the export. The models must not be fed in parallel. */
void qp_export_prepare(void *export, struct qp_model *model);
bool qp_export_finish(struct qp_export *export, const struct qp_profile *profile, GError **error);
