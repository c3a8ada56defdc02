#include "runtime/recorder/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"
#include "runtime/recorder/cpus.h"
#include "runtime/recorder/perf/access.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define LARGEST_RING (8 * QP_MIB)
#define SMALLEST_RING (256 * QP_KIB)
#define RING_BUDGET (128 * QP_MIB) /* for each kind of ring, over all CPUs */

/* The build compiles programs/scheduler.bpf.c, so that the target needs no compiler. */
__asm__(".pushsection .rodata\n.balign 8\n"
	"qp_bpf_object: .incbin \"" QP_BPF_OBJECT "\"\n"
	"qp_bpf_object_end:\n.popsection");
extern const char qp_bpf_object[] __attribute__((visibility("hidden")));
extern const char qp_bpf_object_end[] __attribute__((visibility("hidden")));

static bool fail_to(const char *action, int error_number, GError **error)
{
	if (error_number == ENOSYS)
		return qp_fail(error, "this kernel has no BPF (CONFIG_BPF_SYSCALL)");
	if (error_number == EPERM)
		return qp_fail(error,
			       "BPF is not allowed here. Run it with sudo or as root, and start a "
			       "container with `--cap-add BPF --cap-add PERFMON`");
	return qp_fail(
		error,
		"cannot %s: %s. They need Linux 5.15 or later, with CONFIG_BPF_EVENTS and no "
		"confidentiality lockdown; QPROF_BPF_LOG=1 shows the kernel's reason",
		action, g_strerror(error_number));
}

static int print_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, arguments) : 0;
}

bool qp_bpf_programs_check(GError **error)
{
	libbpf_set_print(g_getenv("QPROF_BPF_LOG") ? print_warning : NULL);
	/* The least program that takes the same rights as ours. */
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", nothing,
				    G_N_ELEMENTS(nothing), NULL);
	if (program < 0)
		return fail_to("load BPF programs", errno, error);
	close(program);
	if (!qp_perf_is_privileged())
		return qp_perf_fail(error, errno, 0);
	return access(KERNEL_TYPES, R_OK) == 0 ||
	       qp_fail(error, "the kernel does not describe its types in " KERNEL_TYPES
			      ". Mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF");
}

static struct bpf_map *map_named(const struct qp_bpf_programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

static struct bpf_program *program_named(const struct qp_bpf_programs *programs, const char *name)
{
	return bpf_object__find_program_by_name(programs->object, name);
}

static size_t size_of_map(const struct bpf_map *map)
{
	return (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
}

static void *share(const struct qp_bpf_programs *programs, const char *name)
{
	const struct bpf_map *map = map_named(programs, name);
	void *memory = mmap(NULL, size_of_map(map), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map), 0);
	if (memory == MAP_FAILED)
		return NULL;
	/* The program's process would hold the map, and so pay for it at its exec. */
	madvise(memory, size_of_map(map), MADV_DONTFORK);
	return memory;
}

static void unshare_map(const struct qp_bpf_programs *programs, const char *name, void *memory)
{
	if (memory)
		munmap(memory, size_of_map(map_named(programs, name)));
}

/* Returns the number of all events. An offline CPU gets small rings, in case it comes. */
static uint32_t lay_out_rings(struct qp_bpf_cpu *cpus, int count)
{
	g_autoptr(GArray) online = g_array_set_size(qp_cpus_online(), count);
	uint64_t share =
		CLAMP(RING_BUDGET / sysconf(_SC_NPROCESSORS_ONLN), SMALLEST_RING, LARGEST_RING);
	uint32_t events = 0;
	for (int cpu = 0; cpu < count; cpu++) {
		uint64_t bytes = g_array_index(online, bool, cpu) ? share : SMALLEST_RING;
		cpus[cpu].first_event = events;
		cpus[cpu].ring_order = g_bit_storage(bytes / sizeof(struct qp_bpf_event)) - 1;
		events += 1U << cpus[cpu].ring_order;
	}
	return events;
}

static bool open_object(struct qp_bpf_programs *programs, GError **error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "qprof");
	programs->cpu_count = libbpf_num_possible_cpus();
	programs->object =
		bpf_object__open_mem(qp_bpf_object, qp_bpf_object_end - qp_bpf_object, &options);
	if (!programs->object || programs->cpu_count <= 0)
		return fail_to("read the BPF programs", errno, error);
	static const char *const for_each_cpu[] = { "cpus", "rings", "copies" };
	for (size_t i = 0; i < G_N_ELEMENTS(for_each_cpu); i++)
		bpf_map__set_max_entries(map_named(programs, for_each_cpu[i]), programs->cpu_count);
	programs->layout = g_new0(struct qp_bpf_cpu, programs->cpu_count);
	bpf_map__set_max_entries(map_named(programs, "events"),
				 lay_out_rings(programs->layout, programs->cpu_count));
	/*
	 * This makes libbpf read the kernel's types now. In the thread, its descriptor could leak
	 * into the program, which is forked meanwhile.
	 */
	return bpf_program__set_attach_target(program_named(programs, "on_switch"), 0,
					      "sched_switch") == 0 ||
	       fail_to("load the BPF programs", errno, error);
}

static void *load_object(void *object)
{
	return GINT_TO_POINTER(-bpf_object__load(object));
}

/* Returns 0 or the error's number. */
static int join_loader(struct qp_bpf_programs *programs)
{
	GThread *loader = g_steal_pointer(&programs->loader);
	return loader ? GPOINTER_TO_INT(g_thread_join(loader)) : 0;
}

static bool share_maps(struct qp_bpf_programs *programs, GError **error)
{
	programs->rings_map = bpf_map__fd(map_named(programs, "rings"));
	programs->settings = share(programs, ".bss");
	programs->cpus = share(programs, "cpus");
	programs->buckets = share(programs, "known_stacks");
	programs->events = share(programs, "events");
	if (!programs->settings || !programs->cpus || !programs->buckets || !programs->events)
		return fail_to("share memory with the BPF programs", errno, error);
	memcpy(programs->cpus, programs->layout, programs->cpu_count * sizeof(*programs->cpus));
	return true;
}

static bool keep_link(struct qp_bpf_programs *programs, struct bpf_link *link, GError **error)
{
	if (!link)
		return fail_to("attach the BPF programs", errno, error);
	g_ptr_array_add(programs->links, link);
	return true;
}

static bool attach_tracepoints(struct qp_bpf_programs *programs, GError **error)
{
	struct bpf_program *program;
	bpf_object__for_each_program(program, programs->object)
	{
		bool names_tracepoint = strchr(bpf_program__section_name(program), '/');
		if (names_tracepoint && !keep_link(programs, bpf_program__attach(program), error))
			return false;
	}
	return true;
}

/* These depend on the kernel's architecture and configuration. */
static bool attach_optional_tracepoints(struct qp_bpf_programs *programs, GError **error)
{
	static const struct {
		const char *tracepoint, *program;
	} optional[] = {
		{ "netif_rx", "on_local_packet" },
		{ "irq_work_exit", "on_vector_exit" },
		{ "irq_work_entry", "on_vector" },
		{ "call_function_exit", "on_vector_exit" },
		{ "call_function_entry", "on_vector" },
		{ "call_function_single_exit", "on_vector_exit" },
		{ "call_function_single_entry", "on_vector" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(optional); i++) {
		struct bpf_link *link = bpf_program__attach_raw_tracepoint(
			program_named(programs, optional[i].program), optional[i].tracepoint);
		if ((link || errno != ENOENT) && !keep_link(programs, link, error))
			return false;
	}
	return true;
}

/* An event of a CPU, and what it means to the program. */
struct cpu_event {
	enum qp_bpf_trigger trigger;
	struct perf_event_attr event;
	int cpu;
	bool is_open;
	uint64_t generation; /* of the CPU, when the event was opened */
};

static bool attach_event(struct qp_bpf_programs *programs, struct cpu_event *wanted, pid_t tid,
			 GError **error)
{
	wanted->event.disabled = true; /* until the program is attached */
	wanted->generation = qp_cpu_generation(wanted->cpu);
	int fd = qp_perf_open(&wanted->event, tid, wanted->cpu), error_number = errno;
	wanted->is_open = fd >= 0;
	/* A container may be shown possible CPUs that the kernel knows nothing of. */
	if (fd < 0)
		return error_number == ENODEV || error_number == ESRCH ||
		       !qp_cpu_is_present(wanted->cpu) || qp_perf_fail(error, error_number, 0);
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = wanted->trigger);
	struct bpf_program *program = program_named(programs, "on_perf_event");
	if (keep_link(programs, bpf_program__attach_perf_event_opts(program, fd, &options), error))
		return true;
	close(fd);
	return false;
}

bool qp_bpf_programs_attach_event(struct qp_bpf_programs *programs, enum qp_bpf_trigger trigger,
				  struct perf_event_attr event, pid_t tid, int cpu, GError **error)
{
	struct cpu_event wanted = { trigger, event, .cpu = cpu };
	if (!attach_event(programs, &wanted, tid, error))
		return false;
	if (tid == QP_EVERY_THREAD)
		g_array_append_val(programs->cpu_events, wanted);
	return true;
}

bool qp_bpf_programs_follow_cpus(struct qp_bpf_programs *programs, GError **error)
{
	QP_FOR_EACH_VALUE(struct cpu_event, wanted, programs->cpu_events)
		if ((!wanted->is_open || wanted->generation != qp_cpu_generation(wanted->cpu)) &&
		    !attach_event(programs, wanted, QP_EVERY_THREAD, error))
			return false;
	return true;
}

/* The ends of faults come first, so that no start goes without one. */
static bool attach_faults(struct qp_bpf_programs *programs, GError **error)
{
	static const struct {
		enum qp_bpf_trigger trigger;
		struct perf_event_attr event;
	} faults[] = {
		{ QP_BPF_MINOR_FAULT_END,
		  { QP_SOFTWARE_EVENT(PAGE_FAULTS_MIN), .sample_period = 1 } },
		{ QP_BPF_MAJOR_FAULT_END,
		  { QP_SOFTWARE_EVENT(PAGE_FAULTS_MAJ), .sample_period = 1 } },
		{ QP_BPF_FAULT_START, { QP_SOFTWARE_EVENT(PAGE_FAULTS), .sample_period = 1 } },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		for (int cpu = 0; cpu < programs->cpu_count; cpu++)
			if (!qp_bpf_programs_attach_event(programs, faults[i].trigger,
							  faults[i].event, QP_EVERY_THREAD, cpu,
							  error))
				return false;
	return true;
}

static void destroy_link(void *link)
{
	bpf_link__destroy(link);
}

struct qp_bpf_programs *qp_bpf_programs_create(GError **error)
{
	struct qp_bpf_programs *programs = g_new0(struct qp_bpf_programs, 1);
	programs->links = g_ptr_array_new_with_free_func(destroy_link);
	programs->cpu_events = g_array_new(false, false, sizeof(struct cpu_event));
	if (open_object(programs, error))
		programs->loader =
			g_thread_try_new("qprof-bpf", load_object, programs->object, error);
	if (programs->loader)
		return programs;
	qp_bpf_programs_destroy(programs);
	return NULL;
}

bool qp_bpf_programs_attach(struct qp_bpf_programs *programs, GError **error)
{
	int error_number = join_loader(programs);
	if (error_number)
		return fail_to("load the BPF programs", error_number, error);
	return share_maps(programs, error) && attach_tracepoints(programs, error) &&
	       attach_optional_tracepoints(programs, error) && attach_faults(programs, error);
}

void qp_bpf_programs_destroy(struct qp_bpf_programs *programs)
{
	if (!programs)
		return;
	join_loader(programs);
	g_ptr_array_unref(programs->links);
	g_array_unref(programs->cpu_events);
	unshare_map(programs, ".bss", programs->settings);
	unshare_map(programs, "events", programs->events);
	unshare_map(programs, "cpus", programs->cpus);
	unshare_map(programs, "known_stacks", programs->buckets);
	bpf_object__close(programs->object);
	g_free(programs->layout);
	g_free(programs);
}
