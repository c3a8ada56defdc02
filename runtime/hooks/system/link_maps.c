/*
 * Other libraries are relocated before this one, and their ifunc resolvers may call a wrapper
 * meanwhile. So nothing here uses the GOT until is_relocated() has said that it may.
 */
#include "runtime/hooks/system/link_maps.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "runtime/hooks/system/cpu.h"

/* In /proc/self/stat, `startstack` comes after so many spaces from the end of the name. */
#define SPACES_BEFORE_STACK 26

static bool is_relocated(void)
{
	static const volatile void *const volatile own_address = &own_address;
	return own_address == &own_address;
}

/* /proc/self/auxv would not do: it is closed to a process that may not dump core. */
static uintptr_t read_start_of_main_stack(void)
{
	static char line[1024];
	long fd = qp_cpu_syscall(SYS_openat, AT_FDCWD, (long)"/proc/self/stat", O_CLOEXEC, 0, 0, 0);
	long size = qp_cpu_syscall(SYS_read, fd, (long)line, sizeof(line), 0, 0, 0);
	qp_cpu_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
	uintptr_t start = 0;
	for (long at = 0, spaces = 0; at < size; at++) {
		if (line[at] == ')')
			start = spaces = 0;
		else if (line[at] == ' ')
			spaces++;
		else if (spaces == SPACES_BEFORE_STACK)
			start = start * 10 + (uintptr_t)(line[at] - '0');
	}
	return start;
}

/* The auxiliary vector lies above the main stack, which is where a program is relocated. */
static const Elf64_auxv_t *find_entry_of_headers(void)
{
	uintptr_t start = read_start_of_main_stack();
	const uintptr_t *at = start ? (const uintptr_t *)start : __builtin_frame_address(0);
	while (at[0] != AT_PHDR || at[2] != AT_PHENT || at[3] != sizeof(Elf64_Phdr) ||
	       at[4] != AT_PHNUM)
		at++;
	return (const Elf64_auxv_t *)at;
}

/* The loader leaves its address in the program's DT_DEBUG. */
static const struct r_debug *find_as_debuggers_do(void)
{
	const Elf64_auxv_t *entries = find_entry_of_headers();
	const Elf64_Phdr *headers = (const Elf64_Phdr *)entries[0].a_un.a_val;
	uintptr_t bias = 0, dynamic = 0;
	for (size_t i = 0; i < entries[2].a_un.a_val; i++) {
		if (headers[i].p_type == PT_PHDR)
			bias = (uintptr_t)headers - headers[i].p_vaddr;
		else if (headers[i].p_type == PT_DYNAMIC)
			dynamic = headers[i].p_vaddr;
	}
	for (const Elf64_Dyn *at = (const Elf64_Dyn *)(bias + dynamic); dynamic && at->d_tag; at++)
		if (at->d_tag == DT_DEBUG)
			return (const struct r_debug *)at->d_un.d_ptr;
	return NULL;
}

/*
 * `_r_debug` is empty for a plugin of a static program, and while a program's own copy of it is
 * yet to be relocated. This is first called at start-up.
 */
static const struct link_map *ask_loader(void)
{
	static const struct link_map *first;
	Dl_info unused;
	struct link_map *at;
	if (!first && dladdr1(qp_own_dynamic, &unused, (void **)&at, RTLD_DL_LINKMAP)) {
		while (at->l_prev)
			at = at->l_prev;
		first = at;
	}
	return first;
}

const struct link_map *qp_link_maps_first(void)
{
	return _r_debug.r_map ? _r_debug.r_map : ask_loader();
}

const struct r_debug *qp_link_maps_next_namespace(const struct r_debug *namespace)
{
	/* This is glibc's struct r_debug_extended, which `_r_debug` is once its version is 2. */
	const struct {
		struct r_debug base;
		const struct r_debug *next;
	} *extended = (const void *)namespace;
	/* The compiler must not think that the object ends where the header says. */
	__asm__("" : "+r"(extended));
	return namespace->r_version > 1 ? extended->next : NULL;
}

const struct link_map *qp_link_maps_first_in_own_namespace(void)
{
	const struct r_debug *at = is_relocated() ? &_r_debug : find_as_debuggers_do();
	for (; at; at = qp_link_maps_next_namespace(at))
		for (const struct link_map *binary = at->r_map; binary; binary = binary->l_next)
			if (binary->l_ld == qp_own_dynamic)
				return at->r_map;
	return is_relocated() ? ask_loader() : NULL;
}
