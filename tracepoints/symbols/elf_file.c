#include "tracepoints/symbols/elf_file.h"

#include <elf.h>
#include <string.h>

#include "tracepoints/module_key.h"

#define END_SIZE ((size_t)16 * 1024)
#define STUB_SIZE 16

/* A copy of part of the file. Empty if that could not be read. */
struct part {
	void *bytes;
	size_t size;
};

struct reader {
	const struct qp_elf_file *file;
	Elf64_Ehdr header;
	struct part sections;
	struct qp_elf_names *names;
	size_t capacity; /* in symbols */
	char *strings;   /* where the next string table goes */
	/* The resolvers of functions that are chosen at load time, at the end of the symbols. */
	size_t resolver_count;
};

static bool is_in_file(const struct qp_elf_file *file, uint64_t offset, uint64_t size)
{
	uint64_t file_size = (uint64_t)file->status.st_size;
	return offset <= file_size && size <= file_size - offset;
}

static void release(const struct qp_elf_file *file, struct part part)
{
	file->allocator->release(part.bytes, part.size);
}

static struct part read_part(const struct qp_elf_file *file, uint64_t offset, uint64_t size)
{
	bool is_there = size && is_in_file(file, offset, size);
	struct part part = { is_there ? file->allocator->allocate(size) : NULL, size };
	if (part.bytes && file->read(file->fd, part.bytes, size, offset))
		return part;
	release(file, part);
	return (struct part){ 0 };
}

uint64_t qp_elf_file_content_key(const struct qp_elf_file *file)
{
	uint64_t size = (uint64_t)file->status.st_size, facts[5] = { size };
	uint64_t head_size = size > 2 * END_SIZE ? END_SIZE : size / 2;
	uint64_t tail_size = size > 2 * END_SIZE ? END_SIZE : size - head_size;
	struct part ends[] = { read_part(file, 0, head_size),
			       read_part(file, size - tail_size, tail_size) };
	for (size_t i = 0; i < 2; i++) {
		facts[1 + i] = qp_module_key(ends[i].bytes, ends[i].size);
		release(file, ends[i]);
	}
	if (size > 2 * END_SIZE) {
		facts[3] = (uint64_t)file->status.st_mtim.tv_sec;
		facts[4] = (uint64_t)file->status.st_mtim.tv_nsec;
	}
	return ends[0].size && ends[1].size ? qp_module_key(facts, sizeof(facts)) : 0;
}

/* NULL past the last. */
static const Elf64_Shdr *section_at(const struct reader *reader, size_t index)
{
	const Elf64_Shdr *sections = reader->sections.bytes;
	return index < reader->sections.size / sizeof(*sections) ? &sections[index] : NULL;
}

/* NULL unless both it and its strings lie in the file. */
static const Elf64_Shdr *find_symbol_section(const struct reader *reader, Elf64_Word type)
{
	const Elf64_Shdr *section;
	for (size_t i = 0; (section = section_at(reader, i)) && section->sh_type != type;)
		i++;
	const Elf64_Shdr *strings = section ? section_at(reader, section->sh_link) : NULL;
	return strings && is_in_file(reader->file, section->sh_offset, section->sh_size) &&
			       is_in_file(reader->file, strings->sh_offset, strings->sh_size)
		       ? section
		       : NULL;
}

static void add(struct reader *reader, struct qp_binary_symbol symbol, bool is_resolver)
{
	struct qp_function_table *functions = &reader->names->functions;
	if (functions->count + reader->resolver_count == reader->capacity)
		return;
	size_t index =
		is_resolver ? reader->capacity - ++reader->resolver_count : functions->count++;
	functions->symbols[index] = symbol;
}

static bool is_function(const Elf64_Sym *symbol, bool only_stubs)
{
	int type = ELF64_ST_TYPE(symbol->st_info);
	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_value &&
	       (!only_stubs || symbol->st_shndx == SHN_UNDEF);
}

static size_t count_functions(struct part table, bool only_stubs)
{
	const Elf64_Sym *symbols = table.bytes;
	size_t count = 0;
	for (size_t i = 0; i < table.size / sizeof(*symbols); i++)
		/* A resolver takes one place, and its stub another. */
		if (is_function(&symbols[i], only_stubs))
			count += ELF64_ST_TYPE(symbols[i].st_info) == STT_GNU_IFUNC ? 2 : 1;
	return count;
}

static bool add_functions(struct reader *reader, struct part table, const Elf64_Shdr *strings,
			  bool only_stubs)
{
	char *names = reader->strings;
	reader->strings += strings->sh_size + 1;
	if (!reader->file->read(reader->file->fd, names, strings->sh_size, strings->sh_offset))
		return false;
	const Elf64_Sym *symbol = table.bytes;
	for (size_t left = table.size / sizeof(*symbol); left; left--, symbol++) {
		if (!is_function(symbol, only_stubs) || symbol->st_name >= strings->sh_size)
			continue;
		char *name = names + symbol->st_name, *version = strchrnul(name, '@');
		struct qp_binary_symbol function = {
			name,
			symbol->st_value,
			symbol->st_size,
			.is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL,
			.is_alias = ELF64_ST_BIND(symbol->st_info) == STB_WEAK ||
				    (*version && version[1] != '@'),
		};
		*version = '\0';
		if (*name)
			add(reader, function, ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC);
	}
	return true;
}

/* The slot through which an x86-64 stub jumps, or 0. */
static uint64_t slot_of_stub(const uint8_t code[static STUB_SIZE], uint64_t address)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa }, jump[] = { 0xff, 0x25 };
	static const uint8_t bnd = 0xf2;
	size_t at = memcmp(code, endbr64, sizeof(endbr64)) == 0 ? sizeof(endbr64) : 0;
	at += code[at] == bnd;
	if (memcmp(code + at, jump, sizeof(jump)) != 0)
		return 0;
	int32_t distance;
	memcpy(&distance, code + at + sizeof(jump), sizeof(distance));
	return address + at + sizeof(jump) + sizeof(distance) + (uint64_t)(int64_t)distance;
}

static void add_stub(struct reader *reader, const Elf64_Rela *relocation, const Elf64_Shdr *section,
		     struct part stubs)
{
	const struct qp_binary_symbol *end = reader->names->functions.symbols + reader->capacity;
	const struct qp_binary_symbol *resolver = end - reader->resolver_count;
	while (resolver < end && resolver->offset != (uint64_t)relocation->r_addend)
		resolver++;
	for (size_t at = 0; resolver < end && at + STUB_SIZE <= stubs.size; at += STUB_SIZE) {
		uint64_t address = section->sh_addr + at;
		if (slot_of_stub((uint8_t *)stubs.bytes + at, address) == relocation->r_offset)
			add(reader,
			    (struct qp_binary_symbol){ resolver->name, address, .size = STUB_SIZE },
			    false);
	}
}

static void add_stubs_of(struct reader *reader, struct part relocations)
{
	const Elf64_Rela *all = relocations.bytes;
	const Elf64_Shdr *section;
	for (size_t i = 0; (section = section_at(reader, i)); i++) {
		if (!(section->sh_flags & SHF_EXECINSTR) || section->sh_entsize != STUB_SIZE)
			continue;
		struct part stubs = read_part(reader->file, section->sh_offset, section->sh_size);
		for (size_t r = 0; r < relocations.size / sizeof(*all); r++)
			if (ELF64_R_TYPE(all[r].r_info) == R_X86_64_IRELATIVE)
				add_stub(reader, &all[r], section, stubs);
		release(reader->file, stubs);
	}
}

/* GNU ld and gold give such a stub no symbol. Its relocation leads to the resolver, which has one.
 */
static void add_resolved_stubs(struct reader *reader)
{
	if (!reader->resolver_count || reader->header.e_machine != EM_X86_64)
		return;
	const Elf64_Shdr *section;
	for (size_t i = 0; (section = section_at(reader, i)); i++) {
		if (section->sh_type != SHT_RELA || !(section->sh_flags & SHF_ALLOC))
			continue;
		struct part relocations =
			read_part(reader->file, section->sh_offset, section->sh_size);
		add_stubs_of(reader, relocations);
		release(reader->file, relocations);
	}
}

/* The full table has every function, and the dynamic one adds the stubs' addresses. */
static bool read_functions(struct reader *reader)
{
	const Elf64_Shdr *sections[] = { find_symbol_section(reader, SHT_SYMTAB),
					 find_symbol_section(reader, SHT_DYNSYM) };
	bool only_stubs[] = { false, sections[0] };
	struct part tables[2] = { 0 };
	const Elf64_Shdr *strings[2] = { 0 };
	struct qp_elf_names *names = reader->names;
	for (size_t i = 0; i < 2; i++) {
		if (sections[i])
			tables[i] = read_part(reader->file, sections[i]->sh_offset,
					      sections[i]->sh_size);
		size_t count = sections[i] ? count_functions(tables[i], only_stubs[i]) : 0;
		strings[i] = count ? section_at(reader, sections[i]->sh_link) : NULL;
		names->size += count * sizeof(struct qp_binary_symbol) +
			       (count ? strings[i]->sh_size + 1 : 0);
		reader->capacity += count;
	}
	names->memory = names->size ? reader->file->allocator->allocate(names->size) : NULL;
	names->functions.symbols = names->memory;
	bool is_read = names->memory;
	if (is_read)
		reader->strings = (char *)(names->functions.symbols + reader->capacity);
	for (size_t i = 0; i < 2; i++) {
		if (is_read && strings[i])
			is_read = add_functions(reader, tables[i], strings[i], only_stubs[i]);
		release(reader->file, tables[i]);
	}
	return is_read;
}

bool qp_elf_names_init(struct qp_elf_names *names, const struct qp_elf_file *file)
{
	*names = (struct qp_elf_names){ 0 };
	struct reader reader = { file, .names = names };
	const Elf64_Ehdr *header = &reader.header;
	if (!file->read(file->fd, &reader.header, sizeof(*header), 0) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	reader.sections = read_part(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
	bool is_read = read_functions(&reader);
	if (is_read)
		add_resolved_stubs(&reader);
	release(file, reader.sections);
	if (is_read && qp_function_table_build(&names->functions, file->allocator))
		return true;
	qp_elf_names_deinit(names, file->allocator);
	return false;
}

void qp_elf_names_deinit(struct qp_elf_names *names, const struct qp_allocator *allocator)
{
	allocator->release(names->functions.joined_names, names->functions.joined_size);
	allocator->release(names->memory, names->size);
	*names = (struct qp_elf_names){ 0 };
}

struct qp_binary_symbol *qp_elf_names_find(const struct qp_elf_names *names, uint64_t offset)
{
	struct qp_binary_symbol *symbol = qp_function_table_at(&names->functions, offset);
	return symbol && symbol->offset == offset ? symbol : NULL;
}
