#include "runtime/recorder/perf/ring_budget.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/files.h"

#define SMALLEST_RING (64 * QP_KIB)
#define LARGEST_LANE (128 * QP_MIB)             /* over all CPUs */
#define ROOT_USER_NAMESPACE "user:[4026531837]" /* the kernel's PROC_USER_INIT_INO */

static unsigned expected_sets;
static size_t spent; /* on each CPU */

void qp_ring_budget_expect(unsigned sets)
{
	expected_sets = sets;
}

static int64_t read_setting(const char *path)
{
	g_autofree char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
}

static bool may_lock_any_amount(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	g_autofree char *users = g_file_read_link("/proc/self/ns/user", NULL);
	return read_setting("/proc/sys/kernel/perf_event_paranoid") < 0 ||
	       (sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK) &&
		(!users || g_str_equal(users, ROOT_USER_NAMESPACE)));
}

/* The kernel allows a fixed amount for each online CPU, and `ulimit -l` on top of them all. */
static size_t allowance_of_a_cpu(unsigned cpus)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || may_lock_any_amount())
		return SIZE_MAX;
	return read_setting("/proc/sys/kernel/perf_event_mlock_kb") * QP_KIB +
	       limit.rlim_cur / cpus;
}

size_t qp_ring_smallest_size(const struct qp_ring_layout *lane)
{
	size_t size = SMALLEST_RING;
	while (size < 2 * (size_t)lane->user_stack_bytes)
		size *= 2;
	return size;
}

/* Each ring has a page of control before its data. */
static size_t cost_of(const size_t *sizes, int count)
{
	size_t cost = 0;
	for (int lane = 0; lane < count; lane++)
		cost += sizes[lane] + getpagesize();
	return cost;
}

/* Of the lanes that can double within `room`, the one that is furthest from its wish; or -1. */
static int neediest_lane(const struct qp_ring_layout *lanes, int count, unsigned cpus,
			 const size_t *sizes, size_t room)
{
	int neediest = -1;
	for (int lane = 0; lane < count; lane++)
		if (sizes[lane] <= room &&
		    2 * sizes[lane] <= MIN(lanes[lane].bytes, LARGEST_LANE / cpus) &&
		    (neediest < 0 ||
		     lanes[lane].bytes / sizes[lane] > lanes[neediest].bytes / sizes[neediest]))
			neediest = lane;
	return neediest;
}

void qp_ring_budget_take(const struct qp_ring_layout *lanes, int count, unsigned cpus,
			 size_t *sizes)
{
	size_t allowance = allowance_of_a_cpu(cpus);
	size_t share = (allowance - MIN(spent, allowance)) / MAX(expected_sets, 1);
	expected_sets -= expected_sets > 0;
	for (int lane = 0; lane < count; lane++)
		sizes[lane] = qp_ring_smallest_size(&lanes[lane]);
	for (int lane; (lane = neediest_lane(lanes, count, cpus, sizes,
					     share - MIN(share, cost_of(sizes, count)))) >= 0;)
		sizes[lane] *= 2;
	spent += cost_of(sizes, count);
}

void qp_ring_budget_give_back(const size_t *sizes, int count)
{
	spent -= cost_of(sizes, count);
}
