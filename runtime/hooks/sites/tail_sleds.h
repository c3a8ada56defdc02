/*
 * XRay's sites before tail calls, on x86-64. Nothing can see the end of a call that has become a
 * jump, and LLVM's code has no plain form of it. So the site jumps to a trampoline that can make
 * one: it copies the arguments on the stack, calls the jump, and then runs the function's exit.
 *
 * QP_TAIL_TRAMPOLINE(name, quickly, slowly, exit) defines it, by the rules of trampolines.h:
 *
 *   QP_SITE_QUICK bool quickly(struct qp_tail_frame *frame);
 *   void slowly(struct qp_tail_frame *frame);
 *
 * They set the frame's `size`. If they leave it negative the jump is made, so they run the exit.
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

/* The trampoline's frame is this long, and its copy a multiple of it, which keeps any alignment. */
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

void qp_sites_set_tail_trampoline(qp_trampoline *trampoline);

/*
 * dlopen() and dlsym() act for the binary that their return address lies in. So this makes a
 * QP_SITE_TAIL_CALL of each sled that may lead to them by jumps. The table is sorted.
 */
void qp_tail_sleds_spare_loader(struct qp_sites *sites, const struct link_map *binary);

#if defined(__x86_64__)

/* NAME_return is where a plain call comes back. The stack's red zone outlasts the frame. */
// clang-format off
#define QP_TAIL_TRAMPOLINE(name, quickly, slowly, exit) qp_trampoline name; QP_ASM_FUNCTION(name,  \
	".hidden " #name "\n"                                                                      \
	".cfi_def_cfa %rbp, 16\n.cfi_offset %rbp, -16\n"                                           \
	"endbr64\n"                                                                                \
	"push %rax\n push %rdi\n push %rsi\n"                                                      \
	"lea -24(%rbp), %rdi\n"                                                                    \
	"call " #quickly "\n"                                                                      \
	"test %al, %al\n"                                                                          \
	"jnz 1f\n"                                                                                 \
	"lea -24(%rbp), %rdi\n"                                                                    \
	"lea " #slowly "(%rip), %rax\n"                                                            \
	"call qp_call_keeping_registers\n"                                                         \
	"1: mov -8(%rbp), %rax\n"                                                                  \
	"test %rax, %rax\n"                                                                        \
	"jle 3f\n"                                                                                 \
	"lea 63(%rax), %rdi\n"                                                                     \
	"and $-64, %rdi\n"                                                                         \
	"sub %rdi, %rsp\n"                                                                         \
	"cmp $256, %rax\n"                                                                         \
	"ja 5f\n"                                                                                  \
	"2: mov 8(%rbp, %rax), %rsi\n"                                                             \
	"mov %rsi, -8(%rsp, %rax)\n"                                                               \
	"sub $8, %rax\n"                                                                           \
	"jnz 2b\n"                                                                                 \
	"3: mov -32(%rbp), %rax\n mov -40(%rbp), %rdi\n mov -48(%rbp), %rsi\n"                     \
	"js 6f\n"                                                                                  \
	"notrack call *-24(%rbp)\n"                                                                \
	".globl " #name "_return\n.hidden " #name "_return\n" #name "_return:\n"                   \
	".cfi_remember_state\n"                                                                    \
	"leave\n.cfi_def_cfa %rsp, 8\n.cfi_restore %rbp\n"                                         \
	"call 4f\n"                                                                                \
	"ret\n"                                                                                    \
	"4:" QP_PUSH(rdi)                                                                          \
	"mov -8(%rsp), %rdi\n"                                                                     \
	"jmp " #exit "\n"                                                                          \
	".cfi_restore_state\n"                                                                     \
	"5: mov %rsp, %rdi\n"                                                                      \
	"lea 16(%rbp), %rsi\n"                                                                     \
	"xchg %rax, %rcx\n"                                                                        \
	"rep movsb\n"                                                                              \
	"mov %rax, %rcx\n"                                                                         \
	"xor %eax, %eax\n"                                                                         \
	"jmp 3b\n"                                                                                 \
	"6: leave\n.cfi_def_cfa %rsp, 8\n.cfi_restore %rbp\n"                                      \
	"notrack jmp *-32(%rsp)\n")
// clang-format on

#endif
