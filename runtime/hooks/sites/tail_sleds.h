/*
 * XRay's sites before tail calls. Nothing can see the end of a call that has become a
 * jump, and LLVM's code has no plain form of it. So the site jumps to a trampoline that can make
 * one: it copies the arguments on the stack, calls the jump, and then runs the function's exit.
 *
 * QP_TAIL_TRAMPOLINE(name, quickly, slowly) defines it, by the rules of trampolines.h:
 *
 *   QP_SITE_QUICK bool quickly(struct qp_tail_frame *frame);
 *   void slowly(struct qp_tail_frame *frame);
 *
 * They set the frame's `size`. If they leave it negative the jump is made, so they run the exit.
 * After a plain call they are asked again, with a negative size, and so run the exit then.
 * NAME_return is where that call comes back.
 */
#pragma once
#include "runtime/hooks/sites/sites.h"
#include "runtime/hooks/sites/trampolines.h"

/* The stub pushes this. What lies above it is the function's arguments. */
struct qp_tail_frame {
	uintptr_t onward; /* code that makes the jump */
	uintptr_t function;
	intptr_t size; /* to copy; at first it is negative if the call must stay a jump */
	uintptr_t frame_pointer, return_address;
};

/* The trampoline's frame is at most this long, and it keeps the arguments' alignment. */
#define QP_TAIL_FRAME_SIZE 64

static inline uintptr_t qp_tail_frame_cfa(const struct qp_tail_frame *frame)
{
	return (uintptr_t)(frame + 1);
}

/* The frame of the trampoline that made this call. */
static inline const struct qp_tail_frame *qp_tail_frame_outer(const struct qp_tail_frame *frame)
{
	return (const void *)(frame->frame_pointer - offsetof(struct qp_tail_frame, frame_pointer));
}

/*
 * dlopen() and dlsym() act for the binary that their return address lies in, and their wrappers
 * miss a binary that finds libc first. So this makes a QP_SITE_TAIL_CALL of each sled that may lead
 * to them by the binary's own jumps. The table is sorted.
 */
void qp_tail_sleds_spare_loader(struct qp_sites *sites, const struct link_map *binary);

#define QP_TAIL_RETURN(name)                                                                       \
	".globl " #name "_return\n.hidden " #name "_return\n" #name "_return:\n"

// clang-format off
#if defined(__x86_64__)

#define QP_TAIL_ASK(quickly, slowly)                                                               \
	"lea -48(%rbp), %rsp\n"                                                                    \
	"mov %rax, -32(%rbp)\n mov %rdi, -40(%rbp)\n mov %rsi, -48(%rbp)\n"                        \
	"lea -24(%rbp), %rdi\n"                                                                    \
	"call " #quickly "\n"                                                                      \
	"test %al, %al\n"                                                                          \
	"jnz 1f\n"                                                                                 \
	"lea -24(%rbp), %rdi\n"                                                                    \
	"lea " #slowly "(%rip), %rax\n"                                                            \
	"call qp_call_keeping_registers\n"                                                         \
	"1:\n"

#define QP_TAIL_RESTORE "mov -32(%rbp), %rax\n mov -40(%rbp), %rdi\n mov -48(%rbp), %rsi\n"

/* The flags of the size's test last until 3. The stack's red zone outlasts the frame. */
#define QP_TAIL_TRAMPOLINE(name, quickly, slowly) qp_trampoline name; QP_ASM_FUNCTION(name,        \
	".hidden " #name "\n"                                                                      \
	".cfi_def_cfa %rbp, 16\n.cfi_offset %rbp, -16\n"                                           \
	"endbr64\n"                                                                                \
	QP_TAIL_ASK(quickly, slowly)                                                               \
	"mov -8(%rbp), %rax\n"                                                                     \
	"test %rax, %rax\n"                                                                        \
	"jle 3f\n"                                                                                 \
	"lea 63(%rax), %rdi\n"                                                                     \
	"and $-64, %rdi\n"                                                                         \
	"sub %rdi, %rsp\n"                                                                         \
	"cmp $256, %rax\n"                                                                         \
	"ja 4f\n"                                                                                  \
	"2: mov 8(%rbp, %rax), %rsi\n"                                                             \
	"mov %rsi, -8(%rsp, %rax)\n"                                                               \
	"sub $8, %rax\n"                                                                           \
	"jnz 2b\n"                                                                                 \
	"3:" QP_TAIL_RESTORE                                                                       \
	"js 5f\n"                                                                                  \
	"notrack call *-24(%rbp)\n"                                                                \
	QP_TAIL_RETURN(name)                                                                       \
	"movq $-1, -8(%rbp)\n"                                                                     \
	QP_TAIL_ASK(quickly, slowly)                                                               \
	QP_TAIL_RESTORE                                                                            \
	".cfi_remember_state\n"                                                                    \
	"leave\n.cfi_def_cfa %rsp, 8\n.cfi_restore %rbp\n"                                         \
	"ret\n"                                                                                    \
	".cfi_restore_state\n"                                                                     \
	"4: mov %rsp, %rdi\n"                                                                      \
	"lea 16(%rbp), %rsi\n"                                                                     \
	"xchg %rax, %rcx\n"                                                                        \
	"rep movsb\n"                                                                              \
	"mov %rax, %rcx\n"                                                                         \
	"xor %eax, %eax\n"                                                                         \
	"jmp 3b\n"                                                                                 \
	"5: leave\n.cfi_def_cfa %rsp, 8\n.cfi_restore %rbp\n"                                      \
	"notrack jmp *-32(%rsp)\n")

#elif defined(__aarch64__)

#define QP_TAIL_ASK(quickly, slowly)                                                               \
	"sub sp, x29, 192\n"                                                                       \
	QP_EACH_PAIR("stp")                                                                        \
	"sub x0, x29, 24\n"                                                                        \
	"bl " #quickly "\n"                                                                        \
	"tbnz w0, 0, 1f\n"                                                                         \
	"sub x0, x29, 24\n"                                                                        \
	"adrp x2, " #slowly "\n"                                                                   \
	"add x2, x2, :lo12:" #slowly "\n"                                                          \
	"bl qp_call_keeping_registers\n"                                                           \
	"1:\n"                                                                                     \
	QP_EACH_PAIR("ldp")                                                                        \
	"sub sp, x29, 32\n"

/* The stub has put x16 below the frame. Its own code follows x30, and makes the jump. */
#define QP_TAIL_TRAMPOLINE(name, quickly, slowly) qp_trampoline name; QP_ASM_FUNCTION(name,        \
	".hidden " #name "\n"                                                                      \
	".cfi_def_cfa x29, 16\n.cfi_offset x29, -16\n.cfi_offset x30, -8\n"                        \
	"hint 34\n" /* bti c */                                                                    \
	"add x16, x30, 8\n stur x16, [x29, -24]\n"                                                 \
	"ldr x16, [x30, 16]\n stur x16, [x29, -16]\n"                                              \
	"ldrsw x16, [x30, 12]\n stur x16, [x29, -8]\n"                                             \
	QP_TAIL_ASK(quickly, slowly)                                                               \
	"ldur x16, [x29, -8]\n"                                                                    \
	"tbnz x16, 63, 4f\n"                                                                       \
	"add x30, x16, 15\n"                                                                       \
	"and x30, x30, -16\n"                                                                      \
	"sub sp, sp, x30\n"                                                                        \
	"2: cbz x16, 3f\n"                                                                         \
	"sub x16, x16, 8\n"                                                                        \
	"add x30, x29, 16\n"                                                                       \
	"ldr x30, [x30, x16]\n"                                                                    \
	"str x30, [sp, x16]\n"                                                                     \
	"b 2b\n"                                                                                   \
	"3: ldp x16, x30, [x29, -32]\n"                                                            \
	"blr x30\n"                                                                                \
	QP_TAIL_RETURN(name)                                                                       \
	"mov x16, -1\n stur x16, [x29, -8]\n"                                                      \
	QP_TAIL_ASK(quickly, slowly)                                                               \
	"mov sp, x29\n"                                                                            \
	".cfi_remember_state\n"                                                                    \
	"ldp x29, x30, [sp], 16\n.cfi_def_cfa sp, 0\n.cfi_restore x29\n.cfi_restore x30\n"         \
	"ret\n"                                                                                    \
	".cfi_restore_state\n"                                                                     \
	"4: ldur x30, [x29, -24]\n"                                                                \
	"sub x30, x30, 8\n"                                                                        \
	"ret\n")

#endif
// clang-format on
