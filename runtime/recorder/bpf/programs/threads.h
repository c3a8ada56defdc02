/* Describes each thread to the recorder once, and knows which processes are followed. */
#pragma once
#include "runtime/recorder/bpf/programs/output.h"

#define THREAD_SLOTS 16384
#define MAX_PID_NAMESPACE_DEPTH 32

/* Threads may share a slot, so each field says whose it is. */
struct thread_slot {
	__u64 description; /* a hash of what the recorder was told */
	__u64 seen_call;   /* the fingerprint of the system call that the last tick found, or 0 */
	__s32 asleep_in_fault; /* a tid */
	__u32 early_wakes;     /* that began before their thread had left its CPU, and go on */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct thread_slot));
	__uint(max_entries, THREAD_SLOTS);
} thread_slots SEC(".maps");

static __always_inline struct thread_slot *slot_of(__u32 tid)
{
	__u32 index = tid % THREAD_SLOTS;
	return bpf_map_lookup_elem(&thread_slots, &index);
}

/*
 * The number of a struct pid in that namespace, or with 0 in its innermost one, with the
 * namespace's inode in the upper half. 0 if it has none there. Functions that are not static are
 * verified once, not at each call, but take no pointers.
 */
__noinline __u64 number_in_namespace(__u64 address, __u32 wanted_ns)
{
	const struct pid *pid = (const struct pid *)address; // NOLINT(performance-no-int-to-ptr)
	__u32 level = BPF_CORE_READ(pid, level);
	for (__u32 up = 0; up < MAX_PID_NAMESPACE_DEPTH && up < level; up++) {
		const struct upid *id =
			(const void *)((const char *)&pid->numbers +
				       (level - up) * bpf_core_type_size(struct upid));
		__u64 ns = BPF_CORE_READ(id, ns, ns.inum);
		if (!wanted_ns || ns == wanted_ns)
			return ns << 32 | (__u32)BPF_CORE_READ(id, nr);
	}
	return 0;
}

static __always_inline __u64 tid_in_namespace(const struct task_struct *task, __u32 ns)
{
	return number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid), ns);
}

static __always_inline __u32 own_pid_of(const struct task_struct *task)
{
	return settings.own_pid_ns
		       ? (__u32)tid_in_namespace(task->group_leader, settings.own_pid_ns)
		       : (__u32)task->tgid;
}

static __always_inline __u64 *followed_word(__u32 pid)
{
	return &settings.followed[pid % QP_BPF_PID_LIMIT / 64];
}

static __always_inline bool is_followed(const struct task_struct *task)
{
	__u32 pid = own_pid_of(task);
	if (settings.follows_all)
		return pid && pid != (__u32)settings.own_pid;
	return *followed_word(pid) >> pid % 64 & 1;
}

/* It also clears the bit that an earlier process with the child's pid has left. */
static __always_inline void inherit_following(const struct task_struct *parent,
					      const struct task_struct *child)
{
	__u32 pid = own_pid_of(child), parent_pid = own_pid_of(parent);
	__u64 wanted = *followed_word(parent_pid) >> parent_pid % 64 & 1;
	__u64 present = *followed_word(pid) >> pid % 64 & 1;
	if (pid && wanted != present)
		__sync_fetch_and_add(followed_word(pid), (wanted - present) << pid % 64);
}

static __always_inline const __u64 *name_of(const struct task_struct *task)
{
	return (const __u64 *)task->comm;
}

static __noinline bool write_description(struct qp_bpf_cpu *cpu, const struct task_struct *task,
					 __u64 time_ns)
{
	struct qp_bpf_event event = { time_ns, .kind = QP_BPF_THREAD, .tid = task->pid };
	event.thread.name[0] = name_of(task)[0];
	event.thread.name[1] = name_of(task)[1];
	event.thread.pid = task->tgid;
	event.thread.policy = task->policy;
	__u64 inner = tid_in_namespace(task, 0);
	event.thread.inner_ns = inner >> 32;
	event.thread.inner_tid = (__s32)inner;
	event.thread.inner_pid = (__s32)tid_in_namespace(task->group_leader, 0);
	event.thread.own_pid = (__s32)own_pid_of(task);
	event.thread.own_tid = settings.own_pid_ns
				       ? (__s32)tid_in_namespace(task, settings.own_pid_ns)
				       : task->pid;
	return write_rare_event(cpu, &event);
}

/* Before an event that mentions the thread. */
static __always_inline void describe(struct qp_bpf_cpu *cpu, const struct task_struct *task,
				     __u64 time_ns)
{
	struct thread_slot *slot = slot_of(task->pid);
	if (!slot || !task->pid)
		return;
	const __u64 *name = name_of(task);
	__u64 description = qp_bpf_hash((__u64)task->policy << 32 | (__u32)task->pid, 0);
	description = qp_bpf_hash(qp_bpf_hash(description, name[0]), name[1]);
	if (slot->description != description && write_description(cpu, task, time_ns))
		slot->description = description;
}

static __always_inline void forget_description(__u32 tid)
{
	struct thread_slot *slot = slot_of(tid);
	if (slot)
		slot->description = 0;
}
