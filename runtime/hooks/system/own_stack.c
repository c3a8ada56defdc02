#include "runtime/hooks/system/own_stack.h"

#include <sys/resource.h>

#include "runtime/hooks/system/cpu.h"

#define USUAL_LIMIT ((uintptr_t)8 << 20)
#define GREATEST_LIMIT ((uintptr_t)64 << 30)
#define LEAST_STACK ((uintptr_t)16 << 10)
#define GREATEST_TLS ((uintptr_t)256 << 20)
/* The program's first frames may lie a little above the place that the loader noted. */
#define HEADROOM 4096

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the loader's
extern void *__libc_stack_end;

static uintptr_t main_size = USUAL_LIMIT;

void qp_own_stack_init(void)
{
	struct rlimit limit = { 0 };
	if (qp_syscall(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit) == 0)
		main_size = QP_MIN(limit.rlim_cur, GREATEST_LIMIT);
}

/*
 * glibc puts a thread's descriptor at the end of its stack, and keeps the stack's address and size
 * side by side in it. Their offset differs between versions, but no other pair encloses it.
 */
struct qp_range qp_own_stack(bool *is_exact)
{
	uintptr_t self = (uintptr_t)__builtin_thread_pointer();
	const uintptr_t *words = (const uintptr_t *)(self + QP_DESCRIPTOR_OFFSET);
	for (size_t i = 0; i + 1 < QP_DESCRIPTOR_SIZE / sizeof(*words); i++) {
		uintptr_t begin = words[i], size = words[i + 1];
		*is_exact = begin < self && size >= LEAST_STACK && size < begin &&
			    begin + size - self < GREATEST_TLS;
		if (*is_exact)
			return (struct qp_range){ begin, self };
	}
	uintptr_t end = (uintptr_t)__libc_stack_end;
	return (struct qp_range){ end - QP_MIN(main_size, end), end + HEADROOM };
}
