/* How --overhead and QPROF_OVERHEAD are written. A budget is in millionths, and 0 is no limit. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define QP_BUDGET_PERCENT 10000U
#define QP_WHOLE_BUDGET (100 * QP_BUDGET_PERCENT)
#define QP_DEFAULT_BUDGET (3 * QP_BUDGET_PERCENT)
#define QP_BUDGET_FORM "a percentage above 0 and up to 100, such as 3 or 0.5, or off"

/* strtod() would follow the program's locale. Changes nothing when it fails. */
static inline bool qp_budget_parse(const char *text, uint32_t *budget)
{
	bool is_off = strcmp(text, "off") == 0;
	uint32_t sum = 0;
	for (; *text >= '0' && *text <= '9' && sum <= QP_WHOLE_BUDGET; text++)
		sum = 10 * sum + (uint32_t)(*text - '0') * QP_BUDGET_PERCENT;
	if (*text == '.')
		for (uint32_t unit = QP_BUDGET_PERCENT; *++text >= '0' && *text <= '9';)
			sum += (uint32_t)(*text - '0') * (unit /= 10);
	text += *text == '%';
	if (!is_off && (*text || !sum || sum > QP_WHOLE_BUDGET))
		return false;
	*budget = sum;
	return true;
}
