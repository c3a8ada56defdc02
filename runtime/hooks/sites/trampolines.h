/*
 * What a site's stub jumps to. A trampoline keeps every register but the flags, since a compiler
 * may know that a callee leaves any of them alone.
 *
 * QP_SITE_TRAMPOLINE(name, quickly, slowly) defines one, in a file that is compiled with
 * -mgeneral-regs-only. QP_RETURN_TRAMPOLINE does so for returns. Neither function may be static:
 *
 *   QP_SITE_QUICK bool quickly(uintptr_t function, uintptr_t cfa);
 *   void slowly(uintptr_t function, uintptr_t cfa);
 *
 * `quickly` runs with no vector register saved, so it must call nothing outside its file. If it
 * returns false, `slowly` runs with all of them saved, on up to 3 KiB of stack. `cfa` is the stack
 * pointer of the function's caller, and so is the same at the function's entry and at its exits.
 * A trampoline comes back with the carry flag set only if `quickly` returns QP_SITE_CALLS instead.
 */
#pragma once
#include <stdbool.h>

#include "runtime/hooks/system/trampoline.h"

#define QP_SITE_CALLS 2

typedef void qp_trampoline(void);

/* Before the first table of sites is made. */
void qp_sites_set_trampolines(qp_trampoline *entry, qp_trampoline *plain_return,
			      qp_trampoline *tail_call, qp_trampoline *jump_or_call,
			      qp_trampoline *tail_sled);
/* Learns which registers this CPU has, before a trampoline first runs. */
void qp_trampolines_init(void);

#if defined(__x86_64__)

/* It saves only the registers that it uses. */
#define QP_SITE_QUICK __attribute__((no_caller_saved_registers))

/* A return jumps to its stub, and any other site pushes an address. */
#define QP_SITE_TRAMPOLINE(name, quickly, slowly) QP_TRAMPOLINE_AFTER(8, name, quickly, slowly)
#define QP_RETURN_TRAMPOLINE(name, quickly, slowly) QP_TRAMPOLINE_AFTER(0, name, quickly, slowly)

/* The stub has pushed %rdi and put the function there. The stack may have any alignment. */
// clang-format off
#define QP_TRAMPOLINE_AFTER(size, name, quickly, slowly) qp_trampoline name; QP_ASM_FUNCTION(name, \
	".hidden " #name "\n"                                                                      \
	".cfi_adjust_cfa_offset 8\n"                                                               \
	"endbr64\n"                                                                                \
	QP_PUSH(rsi) QP_PUSH(rax) QP_PUSH(rdi)                                                     \
	"lea 40 + " #size "(%rsp), %rsi\n"                                                         \
	"call " #quickly "\n"                                                                      \
	QP_POP(rdi)                                                                                \
	"test %al, %al\n"                                                                          \
	"jz 2f\n"                                                                                  \
	"add $-2, %al\n"                                                                           \
	".cfi_remember_state\n"                                                                    \
	"1:\n"                                                                                     \
	QP_POP(rax) QP_POP(rsi) QP_POP(rdi)                                                        \
	"ret\n"                                                                                    \
	".cfi_restore_state\n"                                                                     \
	"2: lea 32 + " #size "(%rsp), %rsi\n"                                                      \
	"lea " #slowly "(%rip), %rax\n"                                                            \
	"call qp_call_keeping_registers\n"                                                         \
	"clc\n"                                                                                    \
	"jmp 1b\n")
// clang-format on

#elif defined(__aarch64__)

#define QP_SITE_QUICK
#define QP_RETURN_TRAMPOLINE QP_SITE_TRAMPOLINE

#define QP_EACH_PAIR(do)                                                                           \
	do                                                                                         \
	" x2, x3, [sp, 32]\n" do " x4, x5, [sp, 48]\n" do " x6, x7, [sp, 64]\n" do " x8, x9, "     \
										   "[sp, 80]\n" do " x10, x11, [sp, 96]\n" do " x12, x13, [sp, 112]\n" do " x14, x15, [sp, 128]\n" do " x17, x18, [sp, 144]\n" do " x0, x1, [sp, 16]\n"

/*
 * The stub has pushed x16 and x30, and has the function 8 bytes past its return address. It has no
 * unwinding rules, so these lead past it, to the function's caller.
 */
// clang-format off
#define QP_SITE_TRAMPOLINE(name, quickly, slowly) qp_trampoline name; QP_ASM_FUNCTION(name,        \
	".hidden " #name "\n"                                                                      \
	".cfi_adjust_cfa_offset 16\n.cfi_offset x30, -8\n"                                         \
	"hint 34\n" /* bti c */                                                                    \
	"str x30, [sp, -160]!\n.cfi_adjust_cfa_offset 160\n"                                       \
	QP_EACH_PAIR("stp")                                                                        \
	"ldr x0, [x30, 8]\n"                                                                       \
	"add x1, sp, 176\n"                                                                        \
	"bl " #quickly "\n"                                                                        \
	"and w0, w0, 255\n"                                                                        \
	"cmp w0, 2\n"                                                                              \
	"cbnz w0, 1f\n"                                                                            \
	"ldr x0, [sp]\n"                                                                           \
	"ldr x0, [x0, 8]\n"                                                                        \
	"add x1, sp, 176\n"                                                                        \
	"adrp x2, " #slowly "\n"                                                                   \
	"add x2, x2, :lo12:" #slowly "\n"                                                          \
	"bl qp_call_keeping_registers\n"                                                           \
	"cmn xzr, xzr\n"                                                                           \
	"1:\n"                                                                                     \
	QP_EACH_PAIR("ldp")                                                                        \
	"ldr x30, [sp], 160\n.cfi_adjust_cfa_offset -160\n"                                        \
	"ret\n")
// clang-format on

#endif
