#include "analyzer/output/scheduling.h"

#include "common/duration.h"

#define NICE_0 20

const char *qp_policy_name(enum qp_policy policy)
{
	static const char *const names[QP_POLICY_COUNT] = {
		[QP_POLICY_OTHER] = "SCHED_OTHER", [QP_POLICY_FIFO] = "SCHED_FIFO",
		[QP_POLICY_RR] = "SCHED_RR",       [QP_POLICY_BATCH] = "SCHED_BATCH",
		[QP_POLICY_IDLE] = "SCHED_IDLE",   [QP_POLICY_DEADLINE] = "SCHED_DEADLINE",
		[QP_POLICY_EXT] = "SCHED_EXT",
	};
	return names[policy];
}

int qp_real_time_priority(int32_t priority)
{
	return priority < 0 && priority > QP_DEADLINE_PRIORITY ? -1 - priority : 0;
}

bool qp_nice_value(int32_t priority, int *nice)
{
	bool is_fair = priority >= 0 && priority != QP_NO_PRIORITY;
	*nice = is_fair ? priority - NICE_0 : 0;
	return is_fair;
}

char *qp_scheduling_text(enum qp_policy policy, int32_t priority)
{
	const char *name = qp_policy_name(policy);
	int real_time = qp_real_time_priority(priority);
	int nice;
	if (qp_nice_value(priority, &nice))
		return g_strdup_printf("%s%snice %d", name ? name : "", name ? ", " : "", nice);
	if (!real_time)
		return g_strdup(priority == QP_DEADLINE_PRIORITY
					? qp_policy_name(QP_POLICY_DEADLINE)
					: name);
	if (!name)
		return g_strdup_printf("real-time priority %d", real_time);
	/* Only a lock with priority inheritance gives another policy such a priority. */
	return policy == QP_POLICY_FIFO || policy == QP_POLICY_RR
		       ? g_strdup_printf("%s, real-time priority %d", name, real_time)
		       : g_strdup_printf("%s, boosted to real-time priority %d", name, real_time);
}

json_t *qp_scheduling_json(enum qp_policy policy, int32_t priority)
{
	int real_time = qp_real_time_priority(priority);
	int nice;
	bool is_fair = qp_nice_value(priority, &nice);
	return json_pack("{so so so}", "policy", qp_json_text(qp_policy_name(policy)), "priority",
			 real_time ? json_integer(real_time) : json_null(), "nice",
			 is_fair ? json_integer(nice) : json_null());
}

char *qp_limit_text(const struct qp_cpu_limit *limit)
{
	GString *text = g_string_new(NULL);
	if (limit->kind == QP_LIMIT_REAL_TIME)
		g_string_append(text, "the real-time limit, sched_rt_runtime_us");
	else if (limit->kind == QP_LIMIT_DEADLINE)
		g_string_append(text, "its SCHED_DEADLINE runtime");
	else
		g_string_printf(text, "cpu.max of %s",
				limit->cgroup ? limit->cgroup : "its cgroup");
	if (limit->allowed_ns)
		g_string_append_printf(text, ": %s in every %s",
				       qp_duration_format(limit->allowed_ns).text,
				       qp_duration_format(limit->period_ns).text);
	return g_string_free(text, FALSE);
}

json_t *qp_limit_json(const struct qp_cpu_limit *limit)
{
	static const char *const kinds[] = { [QP_LIMIT_CGROUP] = "cgroup",
					     [QP_LIMIT_REAL_TIME] = "real_time",
					     [QP_LIMIT_DEADLINE] = "deadline" };
	if (!limit)
		return json_null();
	return json_pack("{ss so so so}", "kind", kinds[limit->kind], "allowed_ns",
			 limit->allowed_ns ? qp_json_count(limit->allowed_ns) : json_null(),
			 "period_ns",
			 limit->allowed_ns ? qp_json_count(limit->period_ns) : json_null(),
			 "cgroup", qp_json_text(limit->cgroup));
}
