/* Reads a binary's lists of sites into a table. The lists and the file may hold anything. */
#include "runtime/hooks/sites/sites.h"

#include <string.h>

#include "runtime/hooks/sites/segments.h"
#include "runtime/hooks/sites/stubs.h"
#include "runtime/hooks/sites/tail_sleds.h"

/* The kind of a site that cannot be patched, and so keeps its whole function out. */
#define UNFIT UINT8_MAX

struct lists {
	const struct qp_own_site *own;
	const struct qp_xray_site *xray;
	const uintptr_t *entries;
	size_t own_count, xray_count, entry_count;
};

static bool is_named(const struct qp_elf_file *file, const Elf64_Shdr *names,
		     const Elf64_Shdr *section, const char *name)
{
	char found[sizeof(QP_PATCHABLE_ENTRIES_SECTION)];
	size_t size = strlen(name) + 1;
	return file->read(file->fd, found, size, names->sh_offset + section->sh_name) &&
	       memcmp(found, name, size) == 0;
}

/* Each name costs a system call, so most sections are ruled out by their header. */
static bool may_be_list(const Elf64_Shdr *section, struct qp_segments segments, size_t entry_size)
{
	return section->sh_type == SHT_PROGBITS && section->sh_size &&
	       (section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
	       section->sh_size % entry_size == 0 &&
	       qp_segments_room(segments, segments.bias + section->sh_addr, PF_R) >=
		       section->sh_size;
}

static struct lists find_lists(struct qp_segments segments, const struct qp_elf_file *file)
{
	/* A thread's stack may have no room for it. */
	static Elf64_Shdr batch[64];
	const size_t batch_size = sizeof(batch) / sizeof(*batch);
	struct lists lists = { 0 };
	Elf64_Ehdr header;
	Elf64_Shdr names;
	if (!file->read(file->fd, &header, sizeof(header), 0) ||
	    !file->read(file->fd, &names, sizeof(names),
			header.e_shoff + header.e_shstrndx * sizeof(names)))
		return lists;
	for (size_t i = 0; i < header.e_shnum; i++) {
		if (i % batch_size == 0 &&
		    !file->read(file->fd, batch,
				QP_MIN(batch_size, header.e_shnum - i) * sizeof(*batch),
				header.e_shoff + i * sizeof(*batch)))
			break;
		const Elf64_Shdr *section = &batch[i % batch_size];
		const void *start = (const void *)(segments.bias + section->sh_addr);
		if (may_be_list(section, segments, sizeof(*lists.own)) &&
		    is_named(file, &names, section, QP_OWN_SITES_SECTION)) {
			lists.own = start;
			lists.own_count = section->sh_size / sizeof(*lists.own);
		} else if (may_be_list(section, segments, sizeof(*lists.xray)) &&
			   is_named(file, &names, section, QP_XRAY_SITES_SECTION)) {
			lists.xray = start;
			lists.xray_count = section->sh_size / sizeof(*lists.xray);
		} else if (section->sh_flags & SHF_WRITE &&
			   may_be_list(section, segments, sizeof(*lists.entries)) &&
			   is_named(file, &names, section, QP_PATCHABLE_ENTRIES_SECTION)) {
			lists.entries = start;
			lists.entry_count = section->sh_size / sizeof(*lists.entries);
		}
	}
	return lists;
}

static void add(struct qp_sites *sites, struct qp_site site, bool is_xray)
{
	size_t room = qp_segments_room(sites->segments, site.address, PF_R | PF_X);
	/* A linker may keep the entry of a function that it has discarded. */
	if (!room || !qp_segments_room(sites->segments, site.function, PF_X))
		return;
	if (site.kind > QP_SITE_JUMP_OR_CALL ||
	    !qp_site_recognize(&site, is_xray, (const uint8_t *)site.address, room))
		site.kind = UNFIT;
	sites->sites[sites->count++] = site;
}

/* Other tools use this list too, so an entry of another form keeps no function out. */
static void add_patchable_entry(struct qp_sites *sites, uintptr_t address)
{
	const size_t pad_size = strlen(QP_LANDING_PAD);
	size_t room = qp_segments_room(sites->segments, address, PF_R | PF_X);
	struct qp_site site = { address, address, .kind = QP_SITE_ENTRY };
	if (!room || !qp_site_recognize(&site, true, (const uint8_t *)address, room))
		return;
	if (qp_segments_room(sites->segments, address - pad_size, PF_R | PF_X) > room &&
	    memcmp((const void *)(address - pad_size), QP_LANDING_PAD, pad_size) == 0)
		site.function -= pad_size;
	sites->sites[sites->count++] = site;
}

#define TARGET_OF(field) ((uintptr_t)&(field) + (uintptr_t)(field))

static void add_all(struct qp_sites *sites, struct lists lists)
{
	for (const struct qp_own_site *at = lists.own; lists.own_count--; at++)
		if (at->version == QP_OWN_SITES_VERSION)
			add(sites,
			    (struct qp_site){ TARGET_OF(at->address), TARGET_OF(at->function),
					      .kind = at->kind },
			    false);
	for (const struct qp_xray_site *at = lists.xray; lists.xray_count--; at++)
		if (at->version == QP_XRAY_SITES_VERSION && at->kind <= QP_XRAY_ENTRY_WITH_ARGUMENT)
			add(sites,
			    (struct qp_site){ TARGET_OF(at->address), TARGET_OF(at->function),
					      .kind = at->kind == QP_XRAY_ENTRY_WITH_ARGUMENT
							      ? QP_SITE_ENTRY
							      : at->kind },
			    true);
	for (size_t i = 0; lists.xray && i < lists.entry_count; i++)
		add_patchable_entry(sites, lists.entries[i]);
}

static bool comes_before(const struct qp_site *a, const struct qp_site *b)
{
	if (a->function != b->function)
		return a->function < b->function;
	return a->kind != b->kind ? a->kind > b->kind : a->address < b->address;
}

/* Shell's sort, which needs no memory and is quick on a list that is nearly in order. */
static void sort(struct qp_site *sites, size_t count)
{
	for (size_t gap = count; gap > 1;) {
		gap = gap < 5 ? 1 : gap / 3 | 1;
		for (size_t i = gap; i < count; i++) {
			struct qp_site moved = sites[i];
			size_t at = i;
			for (; at >= gap && comes_before(&moved, &sites[at - gap]); at -= gap)
				sites[at] = sites[at - gap];
			sites[at] = moved;
		}
	}
}

/* Functions that a linker has folded into one are listed once for each. */
static void keep_whole_functions(struct qp_sites *sites)
{
	struct qp_site *kept = sites->sites, *end = sites->sites + sites->count;
	for (struct qp_site *first = sites->sites, *next; first < end; first = next) {
		for (next = first; next < end && next->function == first->function;)
			next++;
		if (first->kind == UNFIT || next[-1].kind != QP_SITE_ENTRY)
			continue;
		size_t room = qp_segments_room(sites->segments, first->address, PF_R);
		if (first->kind == QP_SITE_ENTRY &&
		    !qp_site_may_stand_alone(first, (const uint8_t *)first->address, room))
			continue;
		for (const struct qp_site *site = first; site < next; site++)
			if (site == first || site->address != kept[-1].address)
				*kept++ = *site;
	}
	sites->count = (size_t)(kept - sites->sites);
}

struct qp_sites *qp_sites_create(const struct link_map *binary, struct qp_segments segments,
				 const struct qp_elf_file *file)
{
	struct lists lists = find_lists(segments, file);
	size_t count = lists.own_count + lists.xray_count + lists.entry_count;
	size_t size = sizeof(struct qp_sites) + count * sizeof(struct qp_site);
	struct qp_sites *sites = count ? file->allocator->allocate(size) : NULL;
	if (!sites)
		return NULL;
	*sites = (struct qp_sites){ .segments = segments, .size = size };
	add_all(sites, lists);
	sort(sites->sites, sites->count);
	keep_whole_functions(sites);
	if (!sites->count) {
		qp_sites_destroy(sites);
		return NULL;
	}
	qp_tail_sleds_spare_loader(sites, binary);
	sites->error = qp_stubs_create(sites);
	return sites;
}

void qp_sites_destroy(struct qp_sites *sites)
{
	if (!sites)
		return;
	qp_unmap((const void *)sites->stubs.begin, sites->stubs.end - sites->stubs.begin);
	qp_unmap(sites, sites->size);
}
