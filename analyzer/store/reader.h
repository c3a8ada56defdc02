/* What a reading command was asked to read, and the way from there to a profile. */
#pragma once
#include "analyzer/input/input.h"
#include "analyzer/store/profile.h"
#include "common/output_format.h"

/* Start it as all zeroes: g_auto(qp_reader) reader = { 0 }; */
struct qp_reader {
	char **paths;                      /* the TRACE arguments, or the default */
	char *sysroot, *symbols, *program; /* as given, or NULL */
	struct qp_selection selection;
	struct qp_symbolizer *symbolizer;
	enum qp_format format;
	size_t limit; /* of rows in a text table; 0: all */
};

void qp_reader_clear(struct qp_reader *reader);
typedef struct qp_reader qp_reader;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_reader, qp_reader_clear)

/* One pass over traces. Start it with what is wanted, and the rest zero. */
struct qp_pass {
	qp_prepare_model *prepare;
	void *data;
	bool parallel;            /* the observers of different models share nothing */
	const char *const *paths; /* NULL: the reader's */

	struct qp_input *input;
	struct qp_profile *profile;
};

void qp_pass_clear(struct qp_pass *pass);
typedef struct qp_pass qp_pass;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_pass, qp_pass_clear)

/* Prints no warnings: see qp_profile_warn(). */
bool qp_reader_read(const struct qp_reader *reader, struct qp_pass *pass, GError **error);
