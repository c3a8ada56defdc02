/* The one way to report errors: a GError whose message names the cause and the remedy. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define QP_ERROR (qp_error_quark())
GQuark qp_error_quark(void);

/* The codes are the exit statuses. */
enum qp_error_code {
	QP_ERROR_FAILED = 1,
	QP_ERROR_USAGE = 2
};

/* Both set *error and return false, so that a function can `return qp_fail(...)`. */
bool qp_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool qp_fail_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints the error and returns the exit status that goes with it. */
int qp_error_report(const GError *error);

/* A line on standard error, after "qprof: " or "qprof: warning: ", with no control character. */
void qp_inform(const char *format, ...) G_GNUC_PRINTF(1, 2);
void qp_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
