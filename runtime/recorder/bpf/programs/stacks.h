/*
 * Adds the running thread's user stack to an event. Most programs have no frame pointers, so only
 * the recorder can unwind it, from a copy. It then notes where the return addresses lie, and from
 * there on the same stack is recognised here and costs the ring eight bytes.
 */
#pragma once
#include "runtime/recorder/bpf/programs/registers.h"
#include "runtime/recorder/bpf/programs/threads.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct qp_bpf_bucket));
	__uint(max_entries, QP_BPF_BUCKETS);
} known_stacks SEC(".maps");

/* One for each possible CPU. The extra page lets the verifier see that a read fits. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct qp_bpf_stack_copy) + QP_BPF_MAX_STACK_BYTES + QP_BPF_PAGE);
} copies SEC(".maps");

/* Returns how much of this CPU's copy counts. A page that was never touched reads as zeroes. */
__noinline __u64 copy_stack(__u64 stack_pointer, __u64 size)
{
	struct qp_bpf_stack_copy *copy = of_this_cpu(&copies);
	__u64 done = 0, readable = 0;
	for (int page = 0; copy && page <= QP_BPF_MAX_STACK_BYTES / QP_BPF_PAGE && done < size;
	     page++) {
		__u64 part = QP_BPF_PAGE - (stack_pointer + done) % QP_BPF_PAGE;
		part = part < size - done ? part : size - done;
		barrier_var(part);
		// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the thread's memory
		const void *source = (const void *)(stack_pointer + done);
		if (bpf_probe_read_user(copy->bytes + done % QP_BPF_MAX_STACK_BYTES,
					(part - 1) % QP_BPF_PAGE + 1, source) == 0)
			readable = done + part;
		done += part;
	}
	return readable;
}

static __always_inline struct qp_bpf_bucket *bucket_of(__u64 place)
{
	__u32 index = place % QP_BPF_BUCKETS;
	return bpf_map_lookup_elem(&known_stacks, &index);
}

/* Of this CPU's copy. */
__noinline __u64 checksum_as(__u64 place, __u32 way)
{
	const struct qp_bpf_stack_copy *copy = of_this_cpu(&copies);
	const struct qp_bpf_bucket *bucket = bucket_of(place);
	if (!copy || !bucket)
		return 0;
	return qp_bpf_checksum(&bucket->ways[way % QP_BPF_WAYS], place, (const __u64 *)copy->bytes);
}

/* The stack's checksum, or 0. */
__noinline __u64 recognise_stack(__u64 place, __u64 stack_pointer)
{
	const struct qp_bpf_bucket *bucket = bucket_of(place);
	__u64 copied = 0;
	for (__u32 way = 0; bucket && way < QP_BPF_WAYS; way++) {
		const struct qp_bpf_known_stack *known = &bucket->ways[way];
		if (known->place != place)
			continue;
		__u64 size = known->words * sizeof(__u64);
		if (size > copied)
			copied = copy_stack(stack_pointer, size);
		__u64 checksum = checksum_as(place, way);
		if (size <= copied && checksum == known->checksum)
			return checksum;
	}
	return 0;
}

/* The first thread's stack ends at its arguments, and libc keeps another's data above its stack. */
static __always_inline __u64 size_to_copy(const struct task_struct *task, __u64 stack_pointer)
{
	__u64 size = settings.stack_bytes;
	__u64 to_arguments = task->mm->start_stack - stack_pointer;
	__u64 to_thread_data = thread_pointer_of(task) - stack_pointer;
	size = to_arguments < size ? to_arguments + sizeof(__u64) : size;
	return to_thread_data < size ? to_thread_data : size;
}

/* Returns whether it wrote the event, with a copy. If not, `stack` is set. */
static __noinline bool take_any_stack(struct qp_bpf_cpu *cpu, struct qp_bpf_event *event)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = user_registers(task);
	struct qp_bpf_stack_copy *copy = of_this_cpu(&copies);
	void *ring = of_this_cpu(&rings);
	if (!regs || !copy || !ring)
		return false;
	copy->place = place_of(task, regs);
	event->stack = recognise_stack(copy->place, regs->sp);
	if (event->stack)
		return false;
	event->stack = QP_BPF_STACK_DROPPED;
	/* A program's start has thousands of page faults, which must leave room for the samples. */
	bool gets_half = settings.takes_samples && event->kind == QP_BPF_FAULT;
	if (bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + 2 * QP_BPF_MAX_STACK_BYTES >
	    qp_bpf_ring_bytes(cpu) >> gets_half)
		return false;
	__u64 size = copy_stack(regs->sp, size_to_copy(task, regs->sp)) % QP_BPF_MAX_STACK_BYTES;
	copy->event = *event;
	copy->event.stack = QP_BPF_STACK_COPIED;
	copy->pc = pc_of(regs);
	read_registers(regs, copy->registers);
	if (bpf_ringbuf_output(ring, copy, sizeof(*copy) + size, BPF_RB_NO_WAKEUP) != 0)
		return false;
	/* They count eightfold, since the sooner the recorder learns a stack, the fewer come. */
	announce(cpu, 8 * (sizeof(*copy) + size));
	return true;
}

/* recognise_stack() in one call, for the usual case: the first stack that is known at the place. */
static __always_inline __u64 recognise_usual_stack(__u64 place, __u64 stack_pointer)
{
	const struct qp_bpf_bucket *bucket = bucket_of(place);
	struct qp_bpf_stack_copy *copy = of_this_cpu(&copies);
	if (!bucket || !copy)
		return 0;
	const struct qp_bpf_known_stack *known = bucket->ways;
	while (known->place != place)
		if (++known == bucket->ways + QP_BPF_WAYS)
			return 0;
	// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the thread's memory
	const void *source = (const void *)stack_pointer;
	if (bpf_probe_read_user(copy->bytes, known->words * sizeof(__u64) % QP_BPF_MAX_STACK_BYTES,
				source) != 0)
		return 0;
	__u64 checksum = qp_bpf_checksum(known, place, (const __u64 *)copy->bytes);
	return checksum == known->checksum ? checksum : 0;
}

/* A rare event does without the quick paths, so that the verifier has less to read. */
enum frequency {
	RARE,
	FREQUENT
};

/* For an event of the running thread, with its user_registers(). */
static __always_inline void write_with_stack(struct qp_bpf_cpu *cpu, struct qp_bpf_event *event,
					     const struct task_struct *task,
					     const struct pt_regs *regs, enum frequency frequency)
{
	bool is_written = false;
	if (regs && settings.stack_bytes && !cpu->is_copying && !(task->flags & PF_EXITING) &&
	    is_followed(task)) {
		cpu->is_copying = true;
		if (frequency == FREQUENT)
			event->stack = recognise_usual_stack(place_of(task, regs), regs->sp);
		is_written = !event->stack && take_any_stack(cpu, event);
		cpu->is_copying = false;
	}
	if (is_written)
		return;
	if (frequency == FREQUENT)
		write_event(cpu, event);
	else
		write_rare_event(cpu, event);
}
