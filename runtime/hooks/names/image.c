#include "runtime/hooks/names/image.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "runtime/hooks/system/dynamic.h"
#include "runtime/hooks/system/link_maps.h"
#include "tracepoints/module_key.h"

/* glibc's struct dl_find_object, which the headers of 2.34 lack, with room to spare at its end. */
struct found_object {
	unsigned long long flags;
	void *start, *end;
	const struct link_map *link_map;
	unsigned long long rest[12];
};

static int (*find_object)(void *address, struct found_object *found);
static struct qp_image program;
static uintptr_t vdso;

void qp_images_init(void)
{
	/* In a namespace of dlmopen() the first libc of the list is not this copy's, but will do.
	 */
	const struct link_map *libc = qp_link_maps_library(LIBC_SO);
	find_object = libc ? qp_dynamic_find(libc, "_dl_find_object") : NULL;
	program = (struct qp_image){ qp_link_maps_first(), (const void *)getauxval(AT_PHDR),
				     getauxval(AT_PHNUM) };
	vdso = getauxval(AT_SYSINFO_EHDR);
}

/* A library's first page, which is always mapped, begins with its headers. */
static bool read_headers(const struct link_map *link_map, const Elf64_Ehdr *header,
			 struct qp_image *image)
{
	if (link_map == program.link_map) {
		*image = program;
		return true;
	}
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
	*image = (struct qp_image){ link_map, segments, header->e_phnum };
	return header->e_phoff + header->e_phnum * sizeof(*segments) <= QP_HEADERS_SIZE;
}

bool qp_images_can_be_found(void)
{
	return find_object;
}

bool qp_image_at(uintptr_t address, struct qp_image *image)
{
	struct found_object found;
	return find_object && find_object((void *)address, &found) == 0 &&
	       read_headers(found.link_map, found.start, image);
}

const struct link_map *qp_link_map_at(uintptr_t address)
{
	struct found_object found;
	return find_object && find_object((void *)address, &found) == 0 ? found.link_map : NULL;
}

bool qp_image_is_at(const struct link_map *link_map, uintptr_t begin)
{
	return find_object ? qp_link_map_at(begin) == link_map
			   : qp_syscall(SYS_madvise, begin, 1, MADV_NORMAL) != -ENOMEM;
}

bool qp_image_of(const struct link_map *link_map, struct qp_image *image)
{
	uintptr_t address = (uintptr_t)link_map->l_ld;
	if (qp_image_at(address, image))
		return true;
	/* The loader tells of a binary only once that is relocated. */
	if (find_object && !qp_link_map_at(address))
		return false;
	Dl_info found;
	return dladdr(link_map->l_ld, &found) && read_headers(link_map, found.dli_fbase, image);
}

static struct qp_range range_of(const struct qp_image *image, const Elf64_Phdr *segment)
{
	uintptr_t begin = image->link_map->l_addr + segment->p_vaddr;
	return (struct qp_range){ begin, begin + segment->p_memsz };
}

struct qp_range qp_image_range(const struct qp_image *image)
{
	struct qp_range whole = { UINTPTR_MAX, 0 };
	for (size_t i = 0; i < image->segment_count; i++) {
		struct qp_range range = range_of(image, &image->segments[i]);
		if (image->segments[i].p_type == PT_LOAD)
			whole = (struct qp_range){ QP_MIN(whole.begin, range.begin),
						   QP_MAX(whole.end, range.end) };
	}
	return whole;
}

struct qp_range qp_image_segment(const struct qp_image *image, Elf64_Word type)
{
	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].p_type == type)
			return range_of(image, &image->segments[i]);
	return (struct qp_range){ 0 };
}

static struct qp_build_id find_in_notes(const struct qp_image *image, const Elf64_Phdr *notes)
{
	const uint8_t *start = (const uint8_t *)range_of(image, notes).begin;
	size_t padding = notes->p_align == 8 ? 7 : 3;
	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes->p_filesz;) {
		const Elf64_Nhdr *note = (const void *)(start + at);
		size_t content = (at + sizeof(*note) + note->n_namesz + padding) & ~padding;
		if (content + note->n_descsz > notes->p_filesz)
			break;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof("GNU") &&
		    memcmp(note + 1, "GNU", sizeof("GNU")) == 0)
			return (struct qp_build_id){ start + content, note->n_descsz,
						     notes->p_offset + content };
		at = (content + note->n_descsz + padding) & ~padding;
	}
	return (struct qp_build_id){ 0 };
}

struct qp_build_id qp_image_build_id(const struct qp_image *image)
{
	struct qp_build_id id = { 0 };
	for (size_t i = 0; i < image->segment_count && !id.size; i++)
		if (image->segments[i].p_type == PT_NOTE)
			id = find_in_notes(image, &image->segments[i]);
	return id;
}

uint64_t qp_image_fingerprint(const struct qp_image *image)
{
	const struct link_map *link_map = image->link_map;
	struct qp_build_id id = qp_image_build_id(image);
	uint64_t facts[] = {
		(uintptr_t)link_map,
		link_map->l_addr,
		qp_module_key(link_map->l_name, strlen(link_map->l_name)),
		id.size ? qp_module_key(id.bytes, id.size)
			: qp_module_key(image->segments, image->segment_count * sizeof(Elf64_Phdr)),
	};
	unsigned char bytes[sizeof(facts)];
	memcpy(bytes, facts, sizeof(facts));
	return qp_module_key(bytes, sizeof(bytes));
}

bool qp_image_is_program(const struct qp_image *image)
{
	return image->link_map == program.link_map;
}

bool qp_image_has_file(const struct qp_image *image)
{
	return !qp_range_has(qp_image_range(image), vdso);
}
