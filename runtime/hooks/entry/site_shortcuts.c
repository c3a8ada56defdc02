/*
 * A compiler spends more on saving registers here than on the work. The stub has pushed %rdi and
 * put the function there. Throughout, %rcx is the thread and %rsi is the top frame.
 */
#include "runtime/hooks/entry/site_shortcuts.h"

#include "runtime/hooks/thread/thread.h"

#if defined(__x86_64__)

_Static_assert(sizeof(struct qp_known) == 16, "an address's own bits are its place in the cache");
_Static_assert(QP_PACKED_SHORT == 64 && QP_PACKED_LONG == 1 << 16, "ticks come in 4, 6 and 6 bits");
_Static_assert(sizeof(struct qp_tally_entry) == 24 && offsetof(struct qp_tally_entry, calls) == 8 &&
		       offsetof(struct qp_tally_entry, ticks) == 16,
	       "the exit knows an entry of the tally");

#define IN_THREAD(name, field) [name] "i"(offsetof(struct qp_thread, field))
#define IN_FRAME(field) [field] "i"(offsetof(struct qp_frame, field))

#define CONSTANTS                                                                                  \
	IN_THREAD(gate, quick_gate), IN_THREAD(most_ticks, quick_ticks), IN_THREAD(busy, busy),    \
		IN_THREAD(waiting, waiting_count), IN_THREAD(cursor, cursor),                      \
		IN_THREAD(limit, quick_limit), IN_THREAD(base, base), IN_THREAD(used, used),       \
		IN_THREAD(last, last), IN_THREAD(deadline, deadline), IN_THREAD(top, stack.top),   \
		IN_THREAD(reach_begin, stack.reach_begin),                                         \
		IN_THREAD(reach_size, stack.reach_size), IN_FRAME(function), IN_FRAME(sp),         \
		IN_FRAME(flags), IN_FRAME(begin_ticks), [frame] "i"(sizeof(struct qp_frame)),      \
		[site] "i"(QP_FRAME_SITE), [digit] "i"(QP_PACKED_DIGIT),                           \
		[advance] "i"(QP_PACKED_ADVANCE)

#define PUSH(name) "push %%" #name "\n.cfi_adjust_cfa_offset 8\n"
#define POP(name) "pop %%" #name "\n.cfi_adjust_cfa_offset -8\n"

// clang-format off
/* As hook() does. It leaves the site's stack pointer in %rdx. The site pushed `size` bytes. */
#define BEGIN(size)                                                                                \
	".cfi_adjust_cfa_offset 8\n"                                                               \
	"endbr64\n"                                                                                \
	PUSH(rax) PUSH(rcx) PUSH(rdx) PUSH(rsi)                                                    \
	"mov qp_self@gottpoff(%%rip), %%rcx\n"                                                     \
	"mov %%fs:(%%rcx), %%rcx\n"                                                                \
	"mov qp_gate_page(%%rip), %%rax\n test %%rax, %%rax\n jz 9f\n"                             \
	"mov (%%rax), %%eax\n test %%eax, %%eax\n jz 9f\n"                                         \
	"cmp %c[gate](%%rcx), %%eax\n jne 9f\n"                                                    \
	"cmpq $0, %c[busy](%%rcx)\n jne 9f\n"                                                      \
	"lea 40 + " #size "(%%rsp), %%rdx\n"                                                       \
	"mov %%rdx, %c[busy](%%rcx)\n"                                                             \
	"cmpl $0, %c[waiting](%%rcx)\n jne 8f\n"                                                   \
	"mov %%rdx, %%rax\n"                                                                       \
	"sub %c[reach_begin](%%rcx), %%rax\n cmp %c[reach_size](%%rcx), %%rax\n jae 8f\n"          \
	"mov %c[top](%%rcx), %%rsi\n"

/* As qp_quick_stamp() does. It leaves the event's place in %rax, and its last byte in %dl. */
#define STAMP                                                                                      \
	"mov %c[cursor](%%rcx), %%rax\n cmp %c[limit](%%rcx), %%rax\n jae 7f\n"                    \
	"rdtsc\n shl $32, %%rdx\n or %%rdx, %%rax\n shr $2, %%rax\n"                               \
	"mov %%rax, %%rdx\n sub %c[last](%%rcx), %%rdx\n"                                          \
	"cmp $64, %%rdx\n jae 5f\n"                                                                \
	"mov %%rax, %c[last](%%rcx)\n"                                                             \
	"mov %c[cursor](%%rcx), %%rax\n"                                                           \
	"4: or %[digit], %%edx\n"

#define COMMIT                                                                                     \
	"mov %%rax, %c[cursor](%%rcx)\n"                                                           \
	"sub %c[base](%%rcx), %%rax\n"                                                             \
	"mov %c[used](%%rcx), %%rdx\n"                                                             \
	"mov %%eax, (%%rdx)\n"

/* The return, and then the rest of STAMP, for a longer time. */
#define END                                                                                        \
	"movq $0, %c[busy](%%rcx)\n"                                                               \
	".cfi_remember_state\n"                                                                    \
	POP(rsi) POP(rdx) POP(rcx) POP(rax) POP(rdi)                                               \
	"ret\n"                                                                                    \
	".cfi_restore_state\n"                                                                     \
	"5: cmp $0xffff, %%rdx\n ja 7f\n"                                                          \
	"cmp %c[most_ticks](%%rcx), %%edx\n jae 7f\n"                                              \
	"cmp %c[deadline](%%rcx), %%rax\n jae 7f\n"                                                \
	"mov %%rax, %c[last](%%rcx)\n"                                                             \
	"mov %c[cursor](%%rcx), %%rax\n"                                                           \
	"ror $12, %%edx\n or %[advance], %%edx\n mov %%dl, (%%rax)\n shr $20, %%edx\n"             \
	"ror $6, %%edx\n or %[digit], %%edx\n mov %%dl, 1(%%rax)\n shr $26, %%edx\n"               \
	"add $2, %%rax\n"                                                                          \
	"jmp 4b\n"

#define GIVE_UP(trampoline)                                                                        \
	"8: movq $0, %c[busy](%%rcx)\n"                                                            \
	"9:" POP(rsi) POP(rdx) POP(rcx) POP(rax)                                                   \
	"jmp " #trampoline "\n"

/* The new frame counts only once the top has moved. */
__attribute__((naked, aligned(64))) void qp_site_entry_shortcut(void)
{
	__asm__(BEGIN(8)
		"cmp %c[sp](%%rsi), %%rdx\n jae 8f\n"
		"cmp %c[top_limit](%%rcx), %%rsi\n jae 8f\n"
		"mov %%edi, %%eax\n and %[buckets], %%eax\n"
		"cmp %c[known](%%rcx, %%rax), %%rdi\n jne 8f\n"
		"add %[frame], %%rsi\n"
		"mov %%rdi, %c[function](%%rsi)\n"
		"mov %%rdx, %c[sp](%%rsi)\n"
		"mov %[site], %%edx\n"
		"cmpb $0, %c[is_kept](%%rcx, %%rax)\n cmove %c[site_flags](%%rcx), %%edx\n"
		"mov %%edx, %c[flags](%%rsi)\n"
		"movzwl %c[quick](%%rcx, %%rax), %%edi\n cmp %[hide], %%edi\n jbe 7f\n"
		STAMP
		"mov %%di, (%%rax)\n mov %%dl, 2(%%rax)\n add $3, %%rax\n"
		COMMIT
		"mov %c[last](%%rcx), %%rax\n mov %%rax, %c[begin_ticks](%%rsi)\n"
		"mov %%rsi, %c[top](%%rcx)\n"
		END
		"7: mov %c[function](%%rsi), %%rdi\n"
		GIVE_UP(qp_site_entry_trampoline)
		:: CONSTANTS, IN_THREAD(top_limit, quick_top_limit),
		   IN_THREAD(site_flags, site_flags), IN_THREAD(known, known[0].function),
		   IN_THREAD(is_kept, known[0].is_kept), IN_THREAD(quick, known[0].quick),
		   [buckets] "i"((QP_CACHE_BUCKETS - 1) * 16), [hide] "i"(QP_QUICK_HIDE));
}

#define LEAVE                                                                                      \
	STAMP                                                                                      \
	"sub %[frame], %%rsi\n"                                                                    \
	"mov %%rsi, %c[top](%%rcx)\n"                                                              \
	"mov %%dl, (%%rax)\n add $1, %%rax\n"                                                      \
	COMMIT

/* The second half is for a budgeted call whose function has the first place tried in the tally. */
__attribute__((naked, aligned(64))) void qp_site_return_shortcut(void)
{
	__asm__(BEGIN(0)
		"cmp %c[function](%%rsi), %%rdi\n jne 8f\n"
		"cmp %c[sp](%%rsi), %%rdx\n jne 8f\n"
		"mov %c[flags](%%rsi), %%eax\n and %[but_tail], %%eax\n cmp %[site], %%eax\n jne 6f\n"
		LEAVE
		END
		"6: cmp %[budgeted], %%eax\n jne 8f\n"
		"cmpl $0, %c[calls_left](%%rcx)\n jle 8f\n"
		"mov %%edi, %%eax\n shr $4, %%eax\n and %[buckets], %%eax\n"
		"lea (%%rax, %%rax, 2), %%eax\n lea %c[tally](%%rcx, %%rax, 8), %%rax\n"
		"cmp (%%rax), %%rdi\n jne 8f\n"
		"mov %%rax, %%rdi\n"
		LEAVE
		"subl $1, %c[calls_left](%%rcx)\n"
		"addq $1, 8(%%rdi)\n"
		"mov %c[last](%%rcx), %%rax\n sub %c[frame] + %c[begin_ticks](%%rsi), %%rax\n"
		"add %%rax, 16(%%rdi)\n"
		END
		"7: mov %c[function](%%rsi), %%rdi\n"
		GIVE_UP(qp_site_return_trampoline)
		:: CONSTANTS, IN_THREAD(calls_left, tally.calls_to_review),
		   IN_THREAD(tally, tally.entries), [buckets] "i"(QP_TALLY_BUCKETS - 1),
		   [but_tail] "i"(~QP_FRAME_HAS_TAILS),
		   [budgeted] "i"(QP_FRAME_SITE | QP_FRAME_BUDGETED));
}
// clang-format on

#endif
