/* What -pg calls. While nothing is counted here, libc does as always, and writes gmon.out. */
#include "runtime/hooks/gmon/arc_table.h"
#include "runtime/hooks/gmon/save.h"
#include "runtime/hooks/system/link_maps.h"
#include "runtime/hooks/system/system.h"

__attribute__((visibility("hidden"))) void *qp_libc_mcount, *qp_libc_fentry;
static void (*libc_mcleanup)(void);

/* Before the program's first function: its start-up code calls this. */
QP_EXPORT void __monstartup(unsigned long low, unsigned long high)
{
	qp_counts_decide();
	qp_save_expect_calls();
	if (qp_counting == QP_COUNTING_ON)
		return;
	libc_mcleanup = qp_link_maps_next_definition("_mcleanup");
	qp_libc_mcount = qp_link_maps_next_definition("_mcount");
#if defined(__x86_64__)
	qp_libc_fentry = qp_link_maps_next_definition("__fentry__");
#endif
	__typeof__(__monstartup) *real = qp_link_maps_next_definition("__monstartup");
	if (real)
		real(low, high);
}

QP_EXPORT void monstartup(unsigned long low, unsigned long high)
	__attribute__((alias("__monstartup")));

QP_EXPORT void _mcleanup(void)
{
	if (libc_mcleanup)
		libc_mcleanup();
}

#if defined(__x86_64__)

/* The function's arguments are still in their registers. `call_site` finds its return address. */
#define DEFINE_MCOUNT(name, libcs, call_site)                                                      \
	__asm__(".text\n.globl " name "\n.type " name ", @function\n" name ":\n"                   \
		".cfi_startproc\n"                                                                 \
		"endbr64\n"                                                                        \
		"cmpb $2, qp_counting(%rip)\n"                                                     \
		"je 1f\n"                                                                          \
		"cmpq $0, " libcs "(%rip)\n"                                                       \
		"je 2f\n"                                                                          \
		"jmp *" libcs "(%rip)\n"                                                           \
		"1: push %rbx\n"                                                                   \
		".cfi_adjust_cfa_offset 8\n"                                                       \
		".cfi_rel_offset rbx, 0\n"                                                         \
		"mov %rsp, %rbx\n"                                                                 \
		".cfi_def_cfa_register rbx\n"                                                      \
		"and $-16, %rsp\n"                                                                 \
		"sub $136, %rsp\n"                                                                 \
		".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"                       \
		"push %\\register\n"                                                               \
		".endr\n"                                                                          \
		".irp number, 0, 1, 2, 3, 4, 5, 6, 7\n"                                            \
		"movups %xmm\\number, 72 + 16 * \\number(%rsp)\n"                                  \
		".endr\n"                                                                          \
		"mov " call_site ", %rdi\n"                                                        \
		"mov 8(%rbx), %rsi\n"                                                              \
		"call qp_counts_mcount\n"                                                          \
		".irp number, 0, 1, 2, 3, 4, 5, 6, 7\n"                                            \
		"movups 72 + 16 * \\number(%rsp), %xmm\\number\n"                                  \
		".endr\n"                                                                          \
		".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"                       \
		"pop %\\register\n"                                                                \
		".endr\n"                                                                          \
		"mov %rbx, %rsp\n"                                                                 \
		"pop %rbx\n"                                                                       \
		".cfi_def_cfa rsp, 8\n"                                                            \
		".cfi_restore rbx\n"                                                               \
		"2: ret\n"                                                                         \
		".cfi_endproc\n"                                                                   \
		".size " name ", . - " name "\n")

DEFINE_MCOUNT("mcount", "qp_libc_mcount", "8(%rbp)");
DEFINE_MCOUNT("__fentry__", "qp_libc_fentry", "16(%rbx)");

#elif defined(__aarch64__)

/* An ordinary call. Both ways on are tail calls, since libc looks at the return address. */
__asm__(".text\n.globl _mcount\n.type _mcount, %function\n_mcount:\n"
	".cfi_startproc\n"
	"hint 34\n" /* bti c */
	"adrp x16, qp_counting\n"
	"ldrb w16, [x16, :lo12:qp_counting]\n"
	"cmp w16, 2\n"
	"b.ne 1f\n"
	"mov x1, x30\n"
	"mov x30, x0\n"
	"hint 7\n" /* xpaclri: strips a signed return address */
	"mov x0, x30\n"
	"mov x30, x1\n"
	"b qp_counts_mcount\n"
	"1: adrp x16, qp_libc_mcount\n"
	"ldr x16, [x16, :lo12:qp_libc_mcount]\n"
	"cbz x16, 2f\n"
	"br x16\n"
	"2: ret\n"
	".cfi_endproc\n"
	".size _mcount, . - _mcount\n");

#endif
