#include "common/duration.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool qp_duration_parse(const char *text, uint64_t *ns, GError **error)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", QP_US },
		{ "µs", QP_US },
		{ "ms", QP_MS },
		{ "s", QP_SECOND },
		{ "", QP_SECOND },
		{ "m", 60 * QP_SECOND },
		{ "min", 60 * QP_SECOND },
		{ "h", 3600 * QP_SECOND },
		{ "d", 86400 * QP_SECOND },
	};
	char *unit = NULL;
	double number = g_ascii_strtod(text, &unit);
	bool has_number = unit != text;
	unit += strspn(unit, " ");
	for (size_t i = 0; has_number && i < G_N_ELEMENTS(units); i++) {
		double value = number * (double)units[i].ns;
		if (strcmp(unit, units[i].name) == 0 && value >= 0 && value < (double)INT64_MAX) {
			*ns = (uint64_t)llround(value);
			return true;
		}
	}
	return qp_fail_usage(error, "'%s' is not a duration: write it like 250us, 30ms, 1.5s or 2m",
			     text);
}

struct qp_duration_text qp_duration_format(uint64_t ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	struct qp_duration_text result;
	if (ns < QP_US) {
		g_snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", ns, ns ? "ns" : "");
		return result;
	}
	double value = (double)ns / 1000;
	size_t unit = 0;
	for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;
	const char *format = value >= 99.95 ? "%.0f" : value >= 9.995 ? "%.1f" : "%.2f";
	g_ascii_formatd(result.text, sizeof(result.text), format, value);
	g_strlcat(result.text, units[unit], sizeof(result.text));
	return result;
}
