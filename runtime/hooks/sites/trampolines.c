/* The part of a trampoline that saves what any function of C may change. */
#include "runtime/hooks/sites/trampolines.h"

#include "runtime/hooks/system/cpu.h"

#if defined(__x86_64__)

/* x87, SSE, AVX and AVX-512, as bits of XCR0. Nothing that a hook calls uses the tiles of AMX. */
#define VECTOR_STATE 0xe7U
#define AVX_512_STATE 0xe0U

/* With no features, the CPU has only FXSAVE. */
uint32_t qp_saved_features;
uint64_t qp_saved_size;

void qp_trampolines_init(void)
{
	if (qp_saved_size)
		return;
	unsigned eax, ebx, ecx, edx;
	__cpuid(1, eax, ebx, ecx, edx);
	if (ecx & bit_OSXSAVE) {
		__asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
		qp_saved_features = eax & VECTOR_STATE;
	}
	/* Where XSAVE's standard form ends. Asking the CPU is slow in a virtual machine. */
	qp_saved_size = qp_saved_features & AVX_512_STATE ? 2688 : 832;
}

/* Calls %rax with %rdi and %rsi, and may change only those three. */
// clang-format off
QP_ASM_FUNCTION(qp_call_keeping_registers,
	".hidden qp_call_keeping_registers\n"
	QP_PUSH(rbp)
	".cfi_offset %rbp, -16\n"
	"mov %rsp, %rbp\n"
	".cfi_def_cfa_register %rbp\n"
	".irp name, rcx, rdx, r8, r9, r10, r11\n push %\\name\n .endr\n"
	"mov %rax, %r11\n"
	"sub qp_saved_size(%rip), %rsp\n"
	"and $-64, %rsp\n"
	"xor %edx, %edx\n"
	"mov qp_saved_features(%rip), %eax\n"
	"test %eax, %eax\n"
	"jz 2f\n"
	/* XRSTOR faults unless the rest of the header is zero. */
	".irp at, 512, 520, 528, 536, 544, 552, 560, 568\n mov %rdx, \\at(%rsp)\n .endr\n"
	"xsave64 (%rsp)\n"
	"call *%r11\n"
	"xor %edx, %edx\n"
	"mov qp_saved_features(%rip), %eax\n"
	"xrstor64 (%rsp)\n"
	"jmp 3f\n"
	"2: fxsave64 (%rsp)\n"
	"call *%r11\n"
	"fxrstor64 (%rsp)\n"
	"3: lea -48(%rbp), %rsp\n"
	".irp name, r11, r10, r9, r8, rdx, rcx\n pop %\\name\n .endr\n"
	"pop %rbp\n"
	".cfi_def_cfa %rsp, 8\n"
	"ret\n");
// clang-format on

#elif defined(__aarch64__)

/* `qprof cc` gives no site to a function that takes SVE registers. */
void qp_trampolines_init(void)
{
}

/* Calls x2 with x0 and x1, and keeps the vector registers and their status. */
// clang-format off
QP_ASM_FUNCTION(qp_call_keeping_registers,
	".hidden qp_call_keeping_registers\n"
	"sub sp, sp, 528\n.cfi_adjust_cfa_offset 528\n"
	"str x30, [sp, 512]\n.cfi_offset x30, -16\n"
	"mov x3, sp\n"
	".irp set, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, "
	"v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d\n st1 {\\set}, [x3], 64\n .endr\n"
	"mrs x3, fpsr\n"
	"str x3, [sp, 520]\n"
	"blr x2\n"
	"ldr x3, [sp, 520]\n"
	"msr fpsr, x3\n"
	"mov x3, sp\n"
	".irp set, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, "
	"v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d\n ld1 {\\set}, [x3], 64\n .endr\n"
	"ldr x30, [sp, 512]\n.cfi_restore x30\n"
	"add sp, sp, 528\n.cfi_adjust_cfa_offset -528\n"
	"ret\n");
// clang-format on

#endif
