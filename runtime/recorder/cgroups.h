/* The CPU controller of cgroups, in version 1 or 2, as its files show it. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct qp_cpu_controller {
	char *folder; /* where it is mounted; NULL if it is not */
	char *root;   /* the cgroup that this folder is */
	bool is_version_1;
};

struct qp_cgroup_limit {
	uint64_t allowed_ns, period_ns;
	uint64_t throttled_ns; /* since the cgroup was made, summed over CPUs */
};

void qp_cpu_controller_init(struct qp_cpu_controller *controller);
void qp_cpu_controller_deinit(struct qp_cpu_controller *controller);

/* Its path, or NULL if the process is gone. The caller frees it. */
char *qp_cgroup_of(const struct qp_cpu_controller *controller, pid_t pid);
/* False if that cgroup has no limit of its own, or cannot be seen. */
bool qp_cgroup_read_limit(const struct qp_cpu_controller *controller, const char *cgroup,
			  struct qp_cgroup_limit *limit);
