/* Stands in until collector/ has its sources: it records no function. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "runtime/recorder/collector/collector.h"
__attribute__((weak)) struct qp_collector *
qp_collector_create(const struct qp_collector_options *options, GError **error)
{
	return (void *)1;
}
__attribute__((weak)) void qp_collector_destroy(struct qp_collector *collector)
{
}
__attribute__((weak)) char **qp_collector_prepare_environment(struct qp_collector *collector,
							      char **environment)
{
	return environment;
}
__attribute__((weak)) bool qp_collector_attach(struct qp_collector *collector, pid_t pid,
					       GError **error)
{
	return true;
}
__attribute__((weak)) void qp_collector_set_paused(struct qp_collector *collector, bool paused)
{
}
__attribute__((weak)) bool qp_collector_set_filter(struct qp_collector *collector, char **include,
						   char **exclude, GError **error)
{
	return true;
}
__attribute__((weak)) uint64_t qp_collector_drain(struct qp_collector *collector)
{
	return 20000000;
}
__attribute__((weak)) int qp_collector_fd(const struct qp_collector *collector)
{
	return -1;
}
__attribute__((weak)) void qp_collector_finish(struct qp_collector *collector)
{
}
__attribute__((weak)) void qp_collector_repeat_definitions(struct qp_collector *collector)
{
}
__attribute__((weak)) struct qp_collector_totals
qp_collector_totals(const struct qp_collector *collector)
{
	return (struct qp_collector_totals){ 0 };
}
__attribute__((weak)) enum qp_hooks_state qp_hooks_state_of(pid_t pid)
{
	return QP_HOOKS_ABSENT;
}
