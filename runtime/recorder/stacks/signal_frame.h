/*
 * The code that a signal handler returns to, and the registers that the kernel saved for it. It is
 * known by its instructions, since in musl, in Go and in AArch64's vDSO it has no unwind rules.
 */
#pragma once
#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

#if defined(__x86_64__)
#define QP_SIGNAL_RETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" /* mov $15, %rax; syscall */
#define QP_SIGNAL_RETURN_SECOND 7 /* where its second instruction starts */
/* From the stack pointer there to an array of 64-bit registers, and their places in that. */
#define QP_SIGNAL_REGISTERS offsetof(ucontext_t, uc_mcontext.gregs)
#define QP_SIGNAL_PC REG_RIP
#define QP_SIGNAL_DWARF_REGISTERS                                                                  \
	REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,    \
		REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP
#else
#define QP_SIGNAL_RETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4" /* mov x8, #139; svc #0 */
#define QP_SIGNAL_RETURN_SECOND 4
#define QP_SIGNAL_REGISTERS (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs))
#define QP_SIGNAL_PC 32
#define QP_SIGNAL_DWARF_REGISTERS QP_DWARF_REGISTERS
#endif
