#include "runtime/recorder/bpf/stacks.h"

#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/sampling/samples.h"

static const int saved_registers[] = { QP_DWARF_REGISTERS };

/* It holds addresses and not functions, since another library may come to lie at them. */
struct qp_bpf_stack {
	uint64_t checksum;
	const struct qp_bpf_known_stack *taught_in;
	struct {
		uint64_t batch_number, version, frame;
	} written[QP_BPF_STACK_USES];
	enum qp_cut cut;
	size_t depth;
	uint64_t addresses[]; /* innermost first */
};

void qp_bpf_stacks_init(struct qp_bpf_stacks *stacks, struct qp_bpf_programs *programs)
{
	*stacks = (struct qp_bpf_stacks){
		.programs = programs,
		.by_checksum = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
		.evicted = g_ptr_array_new_with_free_func(g_free),
		.evicted_earlier = g_ptr_array_new_with_free_func(g_free),
	};
	qp_address_spaces_init(&stacks->spaces);
}

void qp_bpf_stacks_deinit(struct qp_bpf_stacks *stacks)
{
	qp_address_spaces_deinit(&stacks->spaces);
	g_hash_table_unref(stacks->by_checksum);
	g_ptr_array_unref(stacks->evicted);
	g_ptr_array_unref(stacks->evicted_earlier);
	g_free(stacks->passing);
}

static bool is_followed(const struct qp_bpf_stacks *stacks, pid_t pid)
{
	const struct qp_bpf_settings *settings = stacks->programs->settings;
	return settings->follows_all ? pid > 0 && pid != settings->own_pid
				     : g_hash_table_contains(stacks->spaces.by_pid, &pid);
}

bool qp_bpf_stacks_update(struct qp_bpf_stacks *stacks, const struct qp_perf_record *record)
{
	stacks->lost_mappings |= record->type == PERF_RECORD_LOST;
	/* The record of a fork is the parent's. */
	if (record->type == PERF_RECORD_LOST || !is_followed(stacks, record->pid))
		return false;
	qp_address_spaces_update(&stacks->spaces, record);
	stacks->version += record->type == PERF_RECORD_MMAP2;
	return true;
}

/* Events with the checksum of an evicted stack may be on their way until the next drain's end. */
void qp_bpf_stacks_end_drain(struct qp_bpf_stacks *stacks)
{
	QP_FOR_EACH(uint64_t, checksum, stacks->evicted_earlier) {
		const struct qp_bpf_stack *stack =
			g_hash_table_lookup(stacks->by_checksum, checksum);
		if (stack && !stack->taught_in)
			g_hash_table_remove(stacks->by_checksum, checksum);
	}
	g_ptr_array_set_size(stacks->evicted_earlier, 0);
	g_ptr_array_extend_and_steal(stacks->evicted_earlier, stacks->evicted);
	stacks->evicted = g_ptr_array_new_with_free_func(g_free);

	if (stacks->lost_mappings)
		qp_address_spaces_refresh(&stacks->spaces);
	stacks->lost_mappings = false;
	stacks->version++;
	qp_code_files_emit_names(stacks->spaces.files, false);
}

/* False if the programs could not tell this stack from others by its return addresses. */
static bool describe_returns(const struct qp_bpf_stack_copy *copy, const struct qp_unwound *unwound,
			     struct qp_bpf_known_stack *known)
{
	*known = (struct qp_bpf_known_stack){ .place = copy->place };
	for (size_t i = 0; i < unwound->returns; i++) {
		uint64_t offset = unwound->return_slots[i] - copy->registers[QP_DWARF_SP];
		/* The link register is part of the place. */
		if (!unwound->return_slots[i] && i == 0 && !QP_RETURN_POPS)
			continue;
		if (!unwound->return_slots[i] || offset % sizeof(uint64_t) ||
		    known->count == QP_BPF_MAX_RETURNS)
			return false;
		known->returns[known->count++] = offset / sizeof(uint64_t);
		known->words = MAX(known->words, offset / sizeof(uint64_t) + 1);
	}
	known->checksum = qp_bpf_checksum(known, known->place, (const __u64 *)copy->bytes);
	return true;
}

static void teach(struct qp_bpf_stacks *stacks, struct qp_bpf_stack *stack,
		  const struct qp_bpf_known_stack *known)
{
	struct qp_bpf_known_stack *ways =
		stacks->programs->buckets[known->place % QP_BPF_BUCKETS].ways;
	unsigned way = 0;
	while (way < QP_BPF_WAYS && ways[way].checksum)
		way++;
	if (way == QP_BPF_WAYS) {
		way = stacks->next_way++ % QP_BPF_WAYS;
		struct qp_bpf_stack *evicted =
			g_hash_table_lookup(stacks->by_checksum, &ways[way].checksum);
		evicted->taught_in = NULL;
		g_ptr_array_add(stacks->evicted, g_memdup2(&evicted->checksum, sizeof(uint64_t)));
	}
	ways[way] = *known;
	stack->taught_in = &ways[way];
}

static struct qp_bpf_stack *create_stack(const struct qp_unwound *unwound, uint64_t checksum)
{
	struct qp_bpf_stack *stack = g_malloc0(sizeof(*stack) + unwound->depth * sizeof(uint64_t));
	stack->checksum = checksum;
	stack->cut = unwound->cut;
	stack->depth = unwound->depth;
	for (size_t i = 0; i < unwound->depth; i++)
		stack->addresses[i] = unwound->frames[i].bias + unwound->frames[i].offset;
	return stack;
}

/* An interrupt finds a thread anywhere, and seldom in one place twice. */
static bool may_recur(const struct qp_bpf_event *event)
{
	return event->kind == QP_BPF_SWITCH
		       ? event->switched.call != QP_BPF_NO_CALL || event->switched.in_fault
		       : event->kind != QP_BPF_SAMPLE;
}

/* Until the programs have learnt a stack, a busy thread sends thousands of copies of it. */
static struct qp_bpf_stack *recognise(const struct qp_bpf_stacks *stacks,
				      const struct qp_bpf_stack_copy *copy, size_t size)
{
	const struct qp_bpf_bucket *bucket =
		&stacks->programs->buckets[copy->place % QP_BPF_BUCKETS];
	for (int way = 0; way < QP_BPF_WAYS; way++) {
		const struct qp_bpf_known_stack *known = &bucket->ways[way];
		if (known->place == copy->place && known->words * sizeof(uint64_t) <= size &&
		    qp_bpf_checksum(known, known->place, (const __u64 *)copy->bytes) ==
			    known->checksum)
			return g_hash_table_lookup(stacks->by_checksum, &known->checksum);
	}
	return NULL;
}

static struct qp_bpf_stack *unwind(struct qp_bpf_stacks *stacks, const struct qp_bpf_item *item)
{
	const struct qp_bpf_stack_copy *copy = (const void *)item->event;
	struct qp_thread_snapshot snapshot = {
		.pc = copy->pc,
		.known = (UINT64_C(1) << G_N_ELEMENTS(saved_registers)) - 1,
		.stack = copy->bytes,
		.stack_size = item->size - sizeof(*copy),
	};
	struct qp_bpf_stack *stack = recognise(stacks, copy, snapshot.stack_size);
	if (stack || !snapshot.stack_size)
		return stack;
	memcpy(snapshot.registers, copy->registers, sizeof(snapshot.registers));
	struct qp_unwound unwound;
	qp_unwind(qp_address_spaces_get(&stacks->spaces, item->record.pid), &snapshot, &unwound);
	if (!unwound.depth)
		return NULL;

	struct qp_bpf_known_stack known;
	if (!may_recur(item->event) || stacks->lost_mappings ||
	    !describe_returns(copy, &unwound, &known)) {
		g_free(stacks->passing);
		return stacks->passing = create_stack(&unwound, 0);
	}
	stack = g_hash_table_lookup(stacks->by_checksum, &known.checksum);
	if (!stack) {
		stack = create_stack(&unwound, known.checksum);
		g_hash_table_insert(stacks->by_checksum, &stack->checksum, stack);
	}
	if (!stack->taught_in)
		teach(stacks, stack, &known);
	return stack;
}

struct qp_bpf_stack *qp_bpf_stacks_find(struct qp_bpf_stacks *stacks,
					const struct qp_bpf_item *item)
{
	if (item->event->stack == QP_BPF_NO_STACK || item->record.pid <= 0)
		return NULL;
	return item->event->stack == QP_BPF_STACK_COPIED
		       ? unwind(stacks, item)
		       : g_hash_table_lookup(stacks->by_checksum, &item->event->stack);
}

static uint64_t define_frames(struct qp_bpf_stacks *stacks, const struct qp_bpf_stack *stack,
			      enum qp_bpf_stack_use use, struct qp_stack_writer *writer,
			      const struct qp_perf_record *record)
{
	const struct qp_address_space *space = qp_address_spaces_get(&stacks->spaces, record->pid);
	struct qp_unwound unwound;
	for (unwound.depth = 0; unwound.depth < stack->depth; unwound.depth++)
		if (!qp_frame_at(space, stack->addresses[unwound.depth],
				 &unwound.frames[unwound.depth]))
			return 0;
	if (use == QP_BPF_FOR_SAMPLES)
		qp_samples_explain_stand_ins(&unwound, stacks->spaces.files);
	qp_samples_apply_filter(&unwound, stacks->spaces.files);
	return qp_stack_writer_add(writer, record, unwound.frames, unwound.depth);
}

uint64_t qp_bpf_stacks_write(struct qp_bpf_stacks *stacks, struct qp_bpf_stack *stack,
			     enum qp_bpf_stack_use use, struct qp_stack_writer *writer,
			     const struct qp_perf_record *record, uint64_t *flags)
{
	if (stack->written[use].batch_number != writer->batch.number ||
	    stack->written[use].version != stacks->version) {
		stack->written[use].frame = define_frames(stacks, stack, use, writer, record);
		stack->written[use].batch_number = writer->batch.number;
		stack->written[use].version = stacks->version;
	}
	*flags |= qp_samples_flags_of_cut(stack->cut);
	return stack->written[use].frame;
}
