/* What a compiler's command line asks for, with its response files read. It is never changed. */
#pragma once
#include <glib.h>
#include <stdbool.h>

enum qp_product {
	QP_PRODUCT_NONE, /* a query such as --version, or a command that the compiler will refuse */
	QP_PRODUCT_TEXT, /* preprocessed source, dependencies or only diagnostics */
	QP_PRODUCT_OBJECT,
	QP_PRODUCT_STATIC_BINARY,
	QP_PRODUCT_DYNAMIC_BINARY,
};

struct qp_arguments {
	enum qp_product product;
	bool has_hooks; /* it asks for -finstrument-functions */
	bool uses_gold, discards_sections;
	/* A configure script may take any message for a failure. */
	bool is_configure_probe;
	GPtrArray *target_options;  /* those that choose the machine and its libraries */
	GPtrArray *library_folders; /* of -L */
};

void qp_arguments_init(struct qp_arguments *arguments, char *const *words);
void qp_arguments_deinit(struct qp_arguments *arguments);
