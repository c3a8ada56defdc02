/*
 * A library to preload, built with the sources of runtime/hooks/sites. It turns on the program's
 * sites, with hooks that spoil every register that they may, and at the end prints what they saw.
 * With TOGGLE set, a thread turns the sites on and off while the program runs. With FORBID set,
 * the kernel refuses it memory that is both writable and executable.
 */
#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/hooks/sites/tail_sleds.h"

#define SET_MDWE 65

static struct qp_sites *sites;
static long *calls, unmatched, toggles;
static bool is_toggling;
static pthread_t toggler;
static __thread struct {
	uintptr_t function, cfa;
} frames[256];
static __thread size_t depth;

void qp_unmap(const void *memory, size_t size)
{
	munmap((void *)memory, size);
}

static void *allocate(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool read_exactly(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

__attribute__((noinline, target("general-regs-only"))) static void spoil_registers(void)
{
#if defined(__x86_64__)
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile("vzeroall");
	if (__builtin_cpu_supports("avx512f"))
		__asm__ volatile(".irp n, 16, 23, 31\n vpxord %zmm\\n, %zmm\\n, %zmm\\n\n .endr\n"
				 "kxorw %k1, %k1, %k1");
	__asm__ volatile("fninit\n"
			 ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 15\n pxor %%xmm\\n, %%xmm\\n\n .endr\n"
			 ".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
			 "mov $-1, %%\\name\n .endr" ::
				 : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
#else
	__asm__ volatile(
		".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 31\n movi v\\n\\().2d, 0\n .endr\n"
		".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n"
		"mov x\\n, -1\n .endr" ::
			: "memory");
#endif
}

__attribute__((visibility("hidden"), target("general-regs-only"))) QP_SITE_QUICK bool
is_done(uintptr_t function, uintptr_t cfa)
{
	return is_toggling && (function ^ cfa) & 16;
}

__attribute__((visibility("hidden"))) void enter(uintptr_t function, uintptr_t cfa)
{
	bool is_turn =
		depth && frames[depth - 1].cfa == cfa && qp_sites_entry_repeats(sites, function);
	if (!is_toggling && !is_turn) {
		size_t count;
		calls[qp_sites_of_function(sites, function, &count) - sites->sites]++;
		frames[depth].function = function;
		frames[depth++].cfa = cfa;
	}
	spoil_registers();
}

__attribute__((visibility("hidden"))) void leave(uintptr_t function, uintptr_t cfa)
{
	if (!is_toggling && depth && frames[depth - 1].function == function &&
	    frames[depth - 1].cfa == cfa)
		depth--;
	else if (!is_toggling)
		unmatched++;
	spoil_registers();
}

/* Where it can, this has a tail call made as a plain one. */
__attribute__((visibility("hidden"), target("general-regs-only"))) QP_SITE_QUICK uint8_t
calls_instead(uintptr_t function, uintptr_t cfa)
{
	(void)function;
	return !is_toggling || cfa & 16 ? QP_SITE_CALLS : 0;
}

QP_SITE_TRAMPOLINE(jump_or_call_trampoline, calls_instead, leave);
QP_SITE_TRAMPOLINE(entry_trampoline, is_done, enter);
QP_RETURN_TRAMPOLINE(return_trampoline, is_done, leave);
QP_SITE_TRAMPOLINE(exit_trampoline, is_done, leave);

/* The program's arguments fit into either size, and each is copied in its own way. */
__attribute__((visibility("hidden"))) void call_or_leave(struct qp_tail_frame *frame)
{
	static const intptr_t sizes[] = { 72, 264, -1 };
	static unsigned turn;
	frame->size = frame->size < 0 ? -1 : sizes[turn++ % 3];
	if (frame->size < 0)
		leave(frame->function, qp_tail_frame_cfa(frame));
	spoil_registers();
}

__attribute__((visibility("hidden"), target("general-regs-only"))) QP_SITE_QUICK bool never(void)
{
	return false;
}

QP_TAIL_TRAMPOLINE(tail_trampoline, never, call_or_leave);

static enum qp_site_goal choose(const struct qp_site *site, void *goal)
{
	(void)site;
	return *(enum qp_site_goal *)goal;
}

static int bring_to(enum qp_site_goal goal)
{
	return qp_sites_apply(sites, sites->sites, sites->count, choose, &goal);
}

static void *toggle(void *unused)
{
	static const enum qp_site_goal goals[] = { QP_SITE_OFF, QP_SITE_ON, QP_SITE_AS_BUILT,
						   QP_SITE_ON };
	for (;; QP_ADD(toggles, 1)) {
		if (bring_to(goals[toggles % 4]))
			abort();
		pthread_testcancel();
	}
	return unused;
}

/* The program's headers list themselves first. */
static struct qp_segments program_segments(void)
{
	const Elf64_Phdr *headers = (const Elf64_Phdr *)getauxval(AT_PHDR);
	return (struct qp_segments){ headers, getauxval(AT_PHNUM),
				     (uintptr_t)headers - headers->p_vaddr };
}

/* Whether each site begins as it does in the file. */
static bool is_as_built(int fd)
{
	for (const struct qp_site *site = sites->sites; site < sites->sites + sites->count; site++)
		for (size_t i = 0; i < sites->segments.count; i++) {
			const Elf64_Phdr *header = &sites->segments.headers[i];
			uint64_t offset = site->address - sites->segments.bias - header->p_vaddr;
			uint8_t built[QP_SITE_MAX_SIZE];
			size_t size = site->size > 5 ? 1 : site->size;
			if (header->p_type == PT_LOAD && offset < header->p_filesz &&
			    (!read_exactly(fd, built, size, header->p_offset + offset) ||
			     memcmp(built, (const void *)site->address, size) != 0))
				return false;
		}
	return true;
}

static struct qp_elf_file file;

__attribute__((constructor)) static void start(void)
{
	static const struct qp_allocator allocator = { allocate, qp_unmap };
	file = (struct qp_elf_file){ open("/proc/self/exe", O_RDONLY), .read = read_exactly,
				     .allocator = &allocator };
	if (getenv("FORBID") && prctl(SET_MDWE, 1L, 0L, 0L, 0L) == 0)
		puts("patcher forbidden 1");
	qp_sites_set_trampolines(entry_trampoline, return_trampoline, exit_trampoline,
				 jump_or_call_trampoline, tail_trampoline);
	if (!(sites = qp_sites_create(_r_debug.r_map, program_segments(), &file)))
		return;
	calls = calloc(sites->count, sizeof(*calls));
	is_toggling = getenv("TOGGLE");
	printf("patcher error %d\n", bring_to(QP_SITE_ON));
	if (is_toggling)
		pthread_create(&toggler, NULL, toggle, NULL);
	while (is_toggling && QP_LOAD(toggles) < 4)
		usleep(100);
}

__attribute__((destructor)) static void finish(void)
{
	if (!sites)
		return;
	if (is_toggling) {
		pthread_cancel(toggler);
		pthread_join(toggler, NULL);
	}
	bring_to(QP_SITE_AS_BUILT);
	printf("patcher unmatched %ld\npatcher toggles %ld\npatcher as_built %d\n",
	       unmatched + (long)depth, toggles, is_as_built(file.fd));
	for (size_t i = 0; i < sites->count; i++)
		if (calls[i])
			printf("calls %lx %ld\n", sites->sites[i].function - sites->segments.bias,
			       calls[i]);
}
