/* The user registers that perf samples, on each architecture. */
#pragma once
#include <asm/perf_regs.h>
#include <stdint.h>

#if defined(__x86_64__)
#define QP_REGISTER_PC PERF_REG_X86_IP
#define QP_REGISTER_SP PERF_REG_X86_SP
#define QP_UNWIND_REGISTERS UINT64_C(0xff01ff) /* all but the flags and the segments */
/* By DWARF number. */
#define QP_DWARF_REGISTERS                                                                         \
	PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX, PERF_REG_X86_BX, PERF_REG_X86_SI,       \
		PERF_REG_X86_DI, PERF_REG_X86_BP, PERF_REG_X86_SP, PERF_REG_X86_R8,                \
		PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11, PERF_REG_X86_R12,             \
		PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15, PERF_REG_X86_IP
#define QP_DWARF_SP 7
#define QP_DWARF_FP 6
#define QP_RETURN_ADDRESS_ARGUMENT "$stack0" /* for a uprobe at a function's start */
#define QP_RETURN_POPS 8                     /* bytes */
#define QP_CODE_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
#define QP_REGISTER_PC PERF_REG_ARM64_PC
#define QP_REGISTER_SP PERF_REG_ARM64_SP
#define QP_UNWIND_REGISTERS ((UINT64_C(1) << PERF_REG_ARM64_MAX) - 1)
#define QP_DWARF_REGISTERS                                                                         \
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,  \
		25, 26, 27, 28, 29, 30, 31
#define QP_DWARF_SP 31
#define QP_DWARF_FP 29
#define QP_RETURN_ADDRESS_ARGUMENT "%x30"
#define QP_RETURN_POPS 0
#define QP_CODE_ADDRESS_MASK qp_unsigned_address_bits()

/*
 * The bits of a user address that hold no signature. They depend on the size of address space that
 * the kernel has set up, which XPACLRI obeys. Without pointer authentication it does nothing.
 */
static inline uint64_t qp_unsigned_address_bits(void)
{
	register uint64_t bits __asm__("x30") = (UINT64_C(1) << 55) - 1;
	__asm__("hint #7" : "+r"(bits));
	return bits;
}
#else
#error "qprof-record knows the registers of x86-64 and AArch64 only"
#endif

/* One of the registers of a sample that holds QP_UNWIND_REGISTERS. */
static inline uint64_t qp_register(const uint64_t *registers, int number)
{
	return registers[__builtin_popcountll(QP_UNWIND_REGISTERS & ((UINT64_C(1) << number) - 1))];
}
