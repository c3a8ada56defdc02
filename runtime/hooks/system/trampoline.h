/*
 * Wrappers that leave no frame on the stack. A function that switches stacks may return twice or
 * never, run the program's code on top of its caller, or take any number of arguments.
 */
#pragma once
#include <stdint.h>

#define QP_ASM_FUNCTION(name, body)                                                                \
	__asm__(".pushsection .text\n.balign 16\n.globl " #name "\n.type " #name                   \
		", %function\n" #name ":\n.cfi_startproc\n" body ".cfi_endproc\n.size " #name      \
		", . - " #name "\n.popsection")

/*
 * QP_TRAMPOLINE(name, before) defines `name`. It calls `before`, which is of this type, and then
 * jumps to the function that this returns, with the registers as they were.
 *
 * QP_SWAP_TRAMPOLINE(name, real, after) defines such a function for swapcontext(). It calls libc's,
 * through the pointer `real`. Whenever the saved context is resumed, `int after(uint64_t token)`
 * runs in its place. The token and the return address travel in registers that the context holds
 * and that a call need not keep, since the stack below the caller may have been used meanwhile.
 */
struct qp_trapped_call;
typedef void *qp_before_call(struct qp_trapped_call *call, uintptr_t caller_sp);

#if defined(__x86_64__)

struct qp_trapped_call {
	uintptr_t arguments[5], token, vector_count, return_address;
};

#define QP_PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n"
#define QP_POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n"

// clang-format off
#define QP_TRAMPOLINE(name, before) QP_ASM_FUNCTION(name,                                          \
	"endbr64\n"                                                                                \
	QP_PUSH(rax) QP_PUSH(r9) QP_PUSH(r8) QP_PUSH(rcx) QP_PUSH(rdx) QP_PUSH(rsi) QP_PUSH(rdi)   \
	"mov %rsp, %rdi\n"                                                                         \
	"lea 64(%rsp), %rsi\n"                                                                     \
	"call " #before "\n"                                                                       \
	"mov %rax, %r11\n"                                                                         \
	QP_POP(rdi) QP_POP(rsi) QP_POP(rdx) QP_POP(rcx) QP_POP(r8) QP_POP(r9) QP_POP(rax)          \
	"jmp *%r11\n")

#define QP_SWAP_TRAMPOLINE(name, real, after) QP_ASM_FUNCTION(name,                                \
	"endbr64\n"                                                                                \
	"mov (%rsp), %r8\n"                                                                        \
	QP_PUSH(r9)                                                                                \
	"call *" #real "(%rip)\n"                                                                  \
	QP_POP(rcx)                                                                                \
	"test %eax, %eax\n"                                                                        \
	"jnz 1f\n"                                                                                 \
	"mov %r8, (%rsp)\n"                                                                        \
	"mov %r9, %rdi\n"                                                                          \
	"jmp " #after "\n"                                                                         \
	"1: ret\n")
// clang-format on

#elif defined(__aarch64__)

struct qp_trapped_call {
	uintptr_t arguments[7], token, frame_pointer, return_address;
};

// clang-format off
#define QP_TRAMPOLINE(name, before) QP_ASM_FUNCTION(name,                                          \
	"hint 34\n" /* bti c */                                                                    \
	"stp x0, x1, [sp, -80]!\n.cfi_adjust_cfa_offset 80\n"                                      \
	"stp x2, x3, [sp, 16]\n"                                                                   \
	"stp x4, x5, [sp, 32]\n"                                                                   \
	"stp x6, x7, [sp, 48]\n"                                                                   \
	"stp x29, x30, [sp, 64]\n.cfi_offset x30, -8\n"                                            \
	"mov x0, sp\n"                                                                             \
	"add x1, sp, 80\n"                                                                         \
	"bl " #before "\n"                                                                         \
	"mov x16, x0\n"                                                                            \
	"ldr x30, [sp, 72]\n.cfi_restore x30\n"                                                    \
	"ldp x6, x7, [sp, 48]\n"                                                                   \
	"ldp x4, x5, [sp, 32]\n"                                                                   \
	"ldp x2, x3, [sp, 16]\n"                                                                   \
	"ldp x0, x1, [sp], 80\n.cfi_adjust_cfa_offset -80\n"                                       \
	"br x16\n")

/* libc restores x6 and x7 from a context but does not save them, so this does. */
#define QP_SWAP_TRAMPOLINE(name, real, after) QP_ASM_FUNCTION(name,                                \
	"hint 34\n"                                                                                \
	"stp x30, x7, [x0, 232]\n" /* uc_mcontext.regs[6] */                                       \
	"str x30, [sp, -16]!\n.cfi_adjust_cfa_offset 16\n.cfi_offset x30, -16\n"                   \
	"adrp x16, " #real "\n"                                                                    \
	"ldr x16, [x16, :lo12:" #real "]\n"                                                        \
	"blr x16\n"                                                                                \
	"ldr x30, [sp], 16\n.cfi_adjust_cfa_offset -16\n.cfi_restore x30\n"                        \
	"cbnz w0, 1f\n"                                                                            \
	"mov x30, x6\n"                                                                            \
	"mov x0, x7\n"                                                                             \
	"b " #after "\n"                                                                           \
	"1: ret\n")
// clang-format on

#endif
