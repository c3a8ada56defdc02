/*
 * Other libraries are relocated before this one, and their ifunc resolvers may call a wrapper
 * meanwhile. So nothing here uses the GOT until is_relocated() has said that it may.
 */
#include "runtime/hooks/system/link_maps.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "runtime/hooks/system/cpu.h"

#define AUXILIARY_ENTRIES 64

/* The linker's symbol once more, so that its address needs no relocation. */
extern const Elf64_Dyn own_dynamic[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

static bool is_relocated(void)
{
	static const volatile void *const volatile own_address = &own_address;
	return own_address == &own_address;
}

/*
 * The file is closed to a process that may not dump core. The vector itself lies above the main
 * stack, which is where a program's libraries are relocated.
 */
static const Elf64_auxv_t *find_auxiliary_vector(void)
{
	static Elf64_auxv_t copy[AUXILIARY_ENTRIES + 1];
	long fd = qp_cpu_syscall(SYS_openat, AT_FDCWD, (long)"/proc/self/auxv", O_CLOEXEC, 0, 0, 0);
	long size = qp_cpu_syscall(SYS_read, fd, (long)copy, sizeof(copy) - sizeof(*copy), 0, 0, 0);
	qp_cpu_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
	if (size > 0)
		return copy;
	const uintptr_t *at = __builtin_frame_address(0);
	while (at[0] != AT_PHDR || at[2] != AT_PHENT || at[3] != sizeof(Elf64_Phdr) ||
	       at[4] != AT_PHNUM)
		at++;
	return (const Elf64_auxv_t *)at;
}

/* A loader that was run as a program has no AT_BASE, and its headers are the program's. */
static const struct r_debug *find_in_loader(void)
{
	struct link_map loader = { 0 };
	for (const Elf64_auxv_t *at = find_auxiliary_vector(); at->a_type != AT_NULL; at++)
		if (at->a_type == AT_BASE && at->a_un.a_val)
			loader.l_addr = at->a_un.a_val;
		else if (at->a_type == AT_PHDR && !loader.l_addr)
			loader.l_addr = at->a_un.a_val - sizeof(Elf64_Ehdr);
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)loader.l_addr;
	if (!header)
		return NULL;
	const Elf64_Phdr *segments = (const Elf64_Phdr *)(loader.l_addr + header->e_phoff);
	for (size_t i = 0; i < header->e_phnum; i++)
		if (segments[i].p_type == PT_DYNAMIC)
			loader.l_ld = (Elf64_Dyn *)(loader.l_addr + segments[i].p_vaddr);
	return qp_dynamic_find(&loader, "_r_debug");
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
	if (!first && dladdr1(own_dynamic, &unused, (void **)&at, RTLD_DL_LINKMAP)) {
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
	const struct r_debug *at = is_relocated() ? &_r_debug : find_in_loader();
	for (; at; at = qp_link_maps_next_namespace(at))
		if (qp_link_maps_comes_first(at->r_map))
			return at->r_map;
	return is_relocated() ? ask_loader() : NULL;
}

const struct link_map *qp_link_maps_library(const char *soname)
{
	for (const struct link_map *binary = qp_link_maps_first(); binary; binary = binary->l_next)
		if (qp_dynamic_has_soname(binary, soname))
			return binary;
	return NULL;
}

/* If libc comes before this library, only a plugin's calls reach the wrapper, and libc's will do.
 */
void *qp_link_maps_next_definition(const char *name)
{
	void *earlier = NULL;
	bool is_past = false;
	for (const struct link_map *binary = qp_link_maps_first_in_own_namespace(); binary;
	     binary = binary->l_next) {
		void *found = binary->l_ld == own_dynamic ? NULL : qp_dynamic_find(binary, name);
		if (found && is_past)
			return found;
		earlier = found ? found : earlier;
		is_past |= binary->l_ld == own_dynamic;
	}
	return earlier;
}

bool qp_link_maps_have_instrumented_code(void)
{
	for (const struct link_map *binary = qp_link_maps_first(); binary; binary = binary->l_next)
		if (qp_dynamic_imports(binary, "__cyg_profile_func_enter") ||
		    qp_dynamic_imports(binary, "qprof_"))
			return true;
	return false;
}

const struct link_map *qp_link_maps_self_from(const struct link_map *binary)
{
	while (binary && binary->l_ld != own_dynamic)
		binary = binary->l_next;
	return binary;
}

bool qp_link_maps_comes_first(const struct link_map *binary)
{
	return qp_link_maps_self_from(binary);
}
