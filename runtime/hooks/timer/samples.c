#include "runtime/hooks/timer/samples.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "runtime/hooks/system/cpu.h"
#include "runtime/hooks/system/inherited_sandbox.h"
#include "runtime/hooks/system/system.h"
#include "runtime/hooks/timer/timer.h"
#include "tracepoints/packed/blocks.h"

static struct qp_samples *samples; /* NULL in a process that is not sampled */
static pid_t own_pid;

/* The first free one, so that few pages are ever touched. */
static struct qp_sample_slot *take_slot(void)
{
	for (size_t index = 0; index < QP_SAMPLE_SLOTS; index++) {
		if (QP_LOAD(samples->states[index]) != QP_SLOT_FREE ||
		    !QP_SWAP_IF(samples->states[index], QP_SLOT_FREE, QP_SLOT_TAKEN))
			continue;
		struct qp_sample_slot *slot = &samples->slots[index];
		slot->pid = own_pid;
		slot->tid = (pid_t)qp_syscall(SYS_gettid);
		slot->time_ns = qp_time_ns(CLOCK_MONOTONIC);
		return slot;
	}
	QP_ADD(samples->lost, 1);
	return NULL;
}

static void publish(const struct qp_sample_slot *slot, enum qp_slot_state state)
{
	QP_STORE(samples->states[slot - samples->slots], state);
}

static void copy_registers(struct qp_sample_slot *slot, const mcontext_t *machine)
{
#if defined(__x86_64__)
	static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
	size_t count = sizeof(order) / sizeof(*order);
	for (size_t i = 0; i < count; i++)
		slot->registers[i] = (uint64_t)machine->gregs[order[i]];
	slot->known = (1U << count) - 1;
#elif defined(__aarch64__)
	for (size_t i = 0; i < QP_SAMPLE_REGISTERS - 1; i++)
		slot->registers[i] = machine->regs[i];
	slot->registers[QP_SAMPLE_REGISTERS - 1] = machine->sp;
	slot->known = UINT32_MAX;
#endif
}

/* The kernel copies the stack, since it stops at the stack's end where a load would fault. */
static void on_tick(const ucontext_t *context, uint64_t periods)
{
	(void)periods;
	struct qp_sample_slot *slot = samples && !QP_LOAD(samples->is_paused) ? take_slot() : NULL;
	if (!slot)
		return;
	slot->pc = qp_cpu_context_pc(context);
	copy_registers(slot, &context->uc_mcontext);
	size_t size = QP_MIN(samples->stack_bytes, sizeof(slot->stack));
	struct iovec to = { slot->stack, size };
	struct iovec from = { (void *)qp_cpu_context_sp(context), size };
	long copied = qp_syscall(SYS_process_vm_readv, slot->tid, &to, 1, &from, 1, 0);
	slot->stack_size = (uint32_t)QP_MAX(copied, 0);
	publish(slot, QP_SLOT_SAMPLE);
}

/* The ids of another PID namespace would mean other processes to the recorder. */
static void greet(void)
{
	struct stat namespace = { 0 };
	qp_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &namespace);
	if (samples && namespace.st_ino != samples->pid_ns)
		samples = NULL;
	own_pid = (pid_t)qp_syscall(SYS_getpid);
	const struct qp_sample_slot *slot = samples ? take_slot() : NULL;
	if (slot)
		publish(slot, QP_SLOT_HELLO);
}

/* The recorder may be gone, and its path another process's file. */
static struct qp_samples *map_samples(const char *path)
{
	struct stat status = { 0 };
	if (qp_syscall(SYS_newfstatat, AT_FDCWD, path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size != sizeof(struct qp_samples))
		return NULL;
	int fd = qp_open(path, O_RDWR);
	long seals = qp_syscall(SYS_fcntl, fd, F_GET_SEALS);
	struct qp_samples *mapped =
		seals > 0 && seals & F_SEAL_SHRINK
			? qp_map(fd, 0, sizeof(*mapped), PROT_READ | PROT_WRITE, MAP_SHARED)
			: NULL;
	qp_close(fd);
	if (mapped && mapped->magic == QP_SAMPLES_MAGIC && mapped->version == QP_SAMPLES_VERSION) {
		qp_syscall(SYS_madvise, mapped, sizeof(*mapped), MADV_DONTDUMP);
		return mapped;
	}
	qp_unmap(mapped, sizeof(*mapped));
	return NULL;
}

__attribute__((constructor)) static void at_load(void)
{
	int saved_errno = errno;
	const char *path = secure_getenv(QP_SAMPLES_VARIABLE);
	samples = path && !qp_sandbox_is_inherited() ? map_samples(path) : NULL;
	if (samples)
		greet();
	if (samples) {
		pthread_atfork(NULL, NULL, greet);
		qp_timer_listen(QP_TIMER_SAMPLES, on_tick, samples->period_ns);
		qp_timer_join();
	}
	errno = saved_errno;
}
