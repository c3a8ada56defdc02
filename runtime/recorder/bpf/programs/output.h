/*
 * The settings, each CPU's state, and the way to its rings. An event that does not fit is counted.
 * With the kernel's mitigations a call costs some 20 ns, so the usual path of a switch is inlined.
 */
#pragma once
#include <linux/bpf.h>
#include <stdbool.h>

#include "runtime/recorder/bpf/programs/kernel_types.h"
#include "runtime/recorder/bpf/shared.h"

/* These need the types above. */
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* Interrupts may write this many between the look at the room and the taking of it. */
#define MAX_NESTED_EVENTS 256

struct qp_bpf_settings settings;

/* The recorder sets the number of entries of these three maps. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct qp_bpf_event));
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct qp_bpf_cpu));
} cpus SEC(".maps");

struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(key_size, sizeof(__u32));
	__array(values, struct ring);
} rings SEC(".maps");

static __always_inline void *of_this_cpu(void *map)
{
	__u32 number = bpf_get_smp_processor_id();
	return bpf_map_lookup_elem(map, &number);
}

/* NULL until the recording starts. */
static __always_inline struct qp_bpf_cpu *this_cpu(void)
{
	return settings.is_on ? of_this_cpu(&cpus) : NULL;
}

/* No single event wakes the recorder, or we would record that. */
static __always_inline void announce(struct qp_bpf_cpu *cpu, __u64 size)
{
	cpu->unannounced_bytes += size;
	if (cpu->unannounced_bytes < qp_bpf_ring_bytes(cpu) / 8)
		return;
	cpu->unannounced_bytes = 0;
	void *ring = of_this_cpu(&rings);
	if (ring)
		bpf_ringbuf_output(ring, &cpu->unannounced_bytes, 1, BPF_RB_FORCE_WAKEUP);
}

/* The recorder may read the event as soon as it sees this store. */
static __always_inline void publish(struct qp_bpf_event *slot, __u32 kind)
{
#if defined(__TARGET_ARCH_x86)
	barrier();
	*(volatile __u32 *)&slot->kind = kind;
#else
	__sync_lock_test_and_set(&slot->kind, kind);
#endif
}

static __always_inline bool write_event(struct qp_bpf_cpu *cpu, const struct qp_bpf_event *event)
{
	__u64 capacity = 1ULL << cpu->ring_order;
	if (cpu->head - cpu->tail + MAX_NESTED_EVENTS > capacity) {
		cpu->lost_until_ns = event->time_ns;
		if (!cpu->lost_since_ns)
			cpu->lost_since_ns = event->time_ns;
		__sync_fetch_and_add(&cpu->lost, 1);
		return false;
	}
	__u64 position = __sync_fetch_and_add(&cpu->head, 1);
	__u32 index = cpu->first_event + (position & (capacity - 1));
	struct qp_bpf_event *slot = bpf_map_lookup_elem(&events, &index);
	if (!slot)
		return false;
	slot->time_ns = event->time_ns;
	slot->stack = event->stack;
	slot->tid = event->tid;
	slot->thread = event->thread; /* the union's largest member */
	publish(slot, event->kind | qp_bpf_lap(position, cpu->ring_order));
	announce(cpu, sizeof(*event));
	return true;
}

static __noinline bool write_rare_event(struct qp_bpf_cpu *cpu, const struct qp_bpf_event *event)
{
	return write_event(cpu, event);
}
