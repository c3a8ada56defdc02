/* All that differs between CPUs. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)

#include <cpuid.h>

#define QP_MAX_PAGE_SIZE 4096
#define QP_AUDIT_ARCHITECTURE AUDIT_ARCH_X86_64
#define QP_COUNTER_CLOCKSOURCE "tsc "
#define QP_JMP_BUF_SP 6
#define QP_JMP_BUF_ROTATION 17
#define QP_READ_SP "mov %%rsp, %0"
/* From the thread pointer: a part of glibc's descriptor of the thread. */
#define QP_DESCRIPTOR_OFFSET 0
#define QP_DESCRIPTOR_SIZE 2048

/* Four cycles make a tick of a nanosecond or two, so that most intervals fit in six bits. */
static inline uint64_t qp_cpu_counter(void)
{
	return __builtin_ia32_rdtsc() >> 2;
}

static inline void qp_cpu_finish_earlier_work(void)
{
	__asm__ volatile("lfence" ::: "memory");
}

static inline bool qp_cpu_counter_is_steady(void)
{
	unsigned eax, ebx, ecx, edx;
	return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && edx & 1U << 8;
}

static inline uintptr_t qp_cpu_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RSP];
}

static inline uintptr_t qp_cpu_context_pc(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RIP];
}

static inline long qp_cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

#elif defined(__aarch64__)

#define QP_MAX_PAGE_SIZE 65536
#define QP_AUDIT_ARCHITECTURE AUDIT_ARCH_AARCH64
#define QP_JMP_BUF_SP 13
#define QP_JMP_BUF_ROTATION 0
#define QP_READ_SP "mov %0, sp"
#define QP_DESCRIPTOR_OFFSET (-QP_DESCRIPTOR_SIZE)
#define QP_DESCRIPTOR_SIZE 1536

static inline uint64_t qp_cpu_counter(void)
{
	uint64_t ticks;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline void qp_cpu_finish_earlier_work(void)
{
	__asm__ volatile("isb" ::: "memory");
}

/* The architecture demands one counter for all CPUs, at a fixed rate. */
static inline bool qp_cpu_counter_is_steady(void)
{
	return true;
}

static inline uintptr_t qp_cpu_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.sp;
}

static inline uintptr_t qp_cpu_context_pc(const ucontext_t *context)
{
	return context->uc_mcontext.pc;
}

static inline long qp_cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;
	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

#else
#error "libqprof.so is written for x86-64 and aarch64"
#endif
