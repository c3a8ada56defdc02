#include "runtime/hooks/system/dynamic.h"

#include <stdint.h>
#include <string.h>

#define VERSION_IS_HIDDEN 0x8000

struct gnu_hash {
	uint32_t bucket_count, first_symbol, bloom_count, bloom_shift;
	uint64_t bloom[];
};

struct tables {
	const Elf64_Sym *symbols;
	const char *names;
	const Elf64_Versym *versions;
	const struct gnu_hash *gnu_hash;
	const uint32_t *sysv_hash; /* its second word counts the symbols */
	size_t soname;
	const Elf64_Rela *relocations, *call_relocations;
	size_t relocations_size, call_relocations_size, relative_count;
};

static struct tables tables_of(const struct link_map *binary)
{
	struct tables tables = { 0 };
	for (const Elf64_Dyn *entry = binary->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		/* The loader relocates these in place, unless the section is read-only. */
		uintptr_t value = entry->d_un.d_ptr;
		const void *table =
			(void *)(value < binary->l_addr ? value + binary->l_addr : value);
		switch (entry->d_tag) {
		case DT_SYMTAB:
			tables.symbols = table;
			break;
		case DT_STRTAB:
			tables.names = table;
			break;
		case DT_VERSYM:
			tables.versions = table;
			break;
		case DT_GNU_HASH:
			tables.gnu_hash = table;
			break;
		case DT_HASH:
			tables.sysv_hash = table;
			break;
		case DT_SONAME:
			tables.soname = value;
			break;
		case DT_RELA:
			tables.relocations = table;
			break;
		case DT_RELASZ:
			tables.relocations_size = value;
			break;
		case DT_RELACOUNT:
			tables.relative_count = value;
			break;
		case DT_JMPREL:
			tables.call_relocations = table;
			break;
		case DT_PLTRELSZ:
			tables.call_relocations_size = value;
			break;
		default:
			break;
		}
	}
	return tables;
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
	const Elf64_Sym *symbol = &tables->symbols[index];
	return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC &&
	       !(tables->versions && tables->versions[index] & VERSION_IS_HIDDEN) &&
	       strcmp(tables->names + symbol->st_name, name) == 0;
}

static uint32_t hash_of(const char *name)
{
	uint32_t hash = 5381;
	for (; *name; name++)
		hash = hash * 33 + (unsigned char)*name;
	return hash;
}

/* The symbols that may have the name run from the result to `*end`. */
static uint32_t find_candidates(const struct tables *tables, const char *name, uint32_t *end)
{
	const struct gnu_hash *table = tables->gnu_hash;
	*end = !table && tables->sysv_hash ? tables->sysv_hash[1] : 0;
	if (!table || !table->bucket_count)
		return 0;
	const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_count);
	const uint32_t *chain = buckets + table->bucket_count - table->first_symbol;
	uint32_t first = buckets[hash_of(name) % table->bucket_count];
	if (first)
		for (*end = first + 1; !(chain[*end - 1] & 1);)
			++*end;
	return first;
}

void *qp_dynamic_find(const struct link_map *binary, const char *name)
{
	struct tables tables = tables_of(binary);
	if (!tables.symbols || !tables.names)
		return NULL;
	for (uint32_t end, index = find_candidates(&tables, name, &end); index < end; index++)
		if (defines(&tables, index, name))
			return (void *)(binary->l_addr + tables.symbols[index].st_value);
	return NULL;
}

static bool any_imports(const struct tables *tables, const Elf64_Rela *relocations, size_t first,
			size_t size, const char *prefix)
{
	size_t length = strlen(prefix);
	for (size_t i = first; relocations && i < size / sizeof(*relocations); i++) {
		const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocations[i].r_info)];
		if (symbol->st_shndx == SHN_UNDEF &&
		    strncmp(tables->names + symbol->st_name, prefix, length) == 0)
			return true;
	}
	return false;
}

/* No hash table lists the imports, but each has a relocation. The relative ones come first. */
bool qp_dynamic_imports(const struct link_map *binary, const char *prefix)
{
	struct tables tables = tables_of(binary);
	return tables.symbols && tables.names &&
	       (any_imports(&tables, tables.call_relocations, 0, tables.call_relocations_size,
			    prefix) ||
		any_imports(&tables, tables.relocations, tables.relative_count,
			    tables.relocations_size, prefix));
}

bool qp_dynamic_has_soname(const struct link_map *library, const char *soname)
{
	struct tables tables = tables_of(library);
	return tables.names && tables.soname && strcmp(tables.names + tables.soname, soname) == 0;
}

uint32_t qp_dynamic_soname_hash(const struct link_map *library)
{
	struct tables tables = tables_of(library);
	return tables.names && tables.soname ? hash_of(tables.names + tables.soname) : 0;
}

bool qp_dynamic_needs(const struct link_map *binary, uint32_t soname_hash)
{
	const char *names = tables_of(binary).names;
	for (const Elf64_Dyn *entry = binary->l_ld; names && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_NEEDED && hash_of(names + entry->d_un.d_val) == soname_hash)
			return true;
	return false;
}

bool qp_dynamic_needs_this_library(const struct link_map *binary)
{
	return qp_dynamic_needs(binary, hash_of("libqprof.so.0"));
}

static bool take_slot(const struct link_map *binary, const struct tables *tables,
		      const Elf64_Rela *relocation, struct qp_slot *slot)
{
	const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
	int type = ELF64_ST_TYPE(symbol->st_info);
	slot->name = tables->names + symbol->st_name;
	slot->place = (uintptr_t *)(binary->l_addr + relocation->r_offset);
	return symbol != tables->symbols && (type == STT_FUNC || type == STT_NOTYPE) &&
	       relocation->r_offset % sizeof(*slot->place) == 0;
}

void qp_dynamic_visit_slots(const struct link_map *binary,
			    void (*visit)(const struct qp_slot *slot, void *data), void *data)
{
	struct tables tables = tables_of(binary);
	if (!tables.symbols || !tables.names)
		return;
	struct qp_slot slot = { .is_for_calls = true };
	for (size_t i = 0;
	     tables.call_relocations && i < tables.call_relocations_size / sizeof(Elf64_Rela); i++)
		if (take_slot(binary, &tables, &tables.call_relocations[i], &slot))
			visit(&slot, data);
	slot.is_for_calls = false;
	for (size_t i = tables.relative_count;
	     tables.relocations && i < tables.relocations_size / sizeof(Elf64_Rela); i++)
		if (take_slot(binary, &tables, &tables.relocations[i], &slot))
			visit(&slot, data);
}
