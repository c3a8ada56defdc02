#include "runtime/hooks/names/symbols.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct bucket {
	uint32_t symbol; /* its index; 0 is never a function */
	uint32_t told_era;
};

struct qp_symbols {
	const Elf64_Sym *table;
	const char *names;
	size_t bucket_count;
	struct bucket buckets[];
};

struct image {
	const uint8_t *bytes;
	size_t size;
};

static const void *part_of(struct image image, uint64_t offset, uint64_t size)
{
	return offset <= image.size && size <= image.size - offset ? image.bytes + offset : NULL;
}

static bool is_loaded_binary(struct image image, const struct dl_phdr_info *loaded,
			     struct qp_build_id id)
{
	const Elf64_Ehdr *header = part_of(image, 0, sizeof(*header));
	size_t size = loaded->dlpi_phnum * sizeof(Elf64_Phdr);
	const void *segments = header ? part_of(image, header->e_phoff, size) : NULL;
	const void *id_in_file = part_of(image, id.file_offset, id.size);
	return segments && memcmp(segments, loaded->dlpi_phdr, size) == 0 && id_in_file &&
	       (!id.size || memcmp(id_in_file, id.bytes, id.size) == 0);
}

static struct bucket *bucket_for(struct qp_symbols *symbols, uint64_t offset)
{
	size_t index = (offset * UINT64_C(0x9e3779b97f4a7c15) >> 32) % symbols->bucket_count;
	while (symbols->buckets[index].symbol &&
	       symbols->table[symbols->buckets[index].symbol].st_value != offset)
		index = (index + 1) % symbols->bucket_count;
	return &symbols->buckets[index];
}

/* Among the aliases of a function, people know "nanosleep" and not "__nanosleep". */
static size_t obscurity(const struct qp_symbols *symbols, const Elf64_Sym *symbol)
{
	return 2 * strspn(symbols->names + symbol->st_name, "_") +
	       (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL);
}

static struct qp_symbols *index_table(struct image image, const Elf64_Shdr *section,
				      const Elf64_Shdr *strings)
{
	const Elf64_Sym *table = part_of(image, section->sh_offset, section->sh_size);
	const char *names = part_of(image, strings->sh_offset, strings->sh_size);
	size_t count = section->sh_size / sizeof(*table), bucket_count = count + count / 2 + 1;
	if (!table || !names || !strings->sh_size || names[strings->sh_size - 1])
		return NULL;
	struct qp_symbols *symbols =
		qp_allocate(sizeof(*symbols) + bucket_count * sizeof(struct bucket));
	if (!symbols)
		return NULL;
	*symbols = (struct qp_symbols){ table, names, bucket_count };
	for (uint32_t i = 1; i < count; i++) {
		if (ELF64_ST_TYPE(table[i].st_info) != STT_FUNC || table[i].st_shndx == SHN_UNDEF ||
		    !table[i].st_name || table[i].st_name >= strings->sh_size)
			continue;
		struct bucket *bucket = bucket_for(symbols, table[i].st_value);
		if (!bucket->symbol ||
		    obscurity(symbols, &table[i]) < obscurity(symbols, &table[bucket->symbol]))
			bucket->symbol = i;
	}
	return symbols;
}

static struct qp_symbols *index_image(struct image image)
{
	const Elf64_Ehdr *header = (const void *)image.bytes;
	const Elf64_Shdr *sections =
		part_of(image, header->e_shoff, header->e_shnum * sizeof(*sections));
	const Elf64_Shdr *best = NULL;
	for (size_t i = 0; sections && i < header->e_shnum; i++)
		if (sections[i].sh_type == SHT_SYMTAB ||
		    (sections[i].sh_type == SHT_DYNSYM && !best))
			best = &sections[i];
	if (!best || best->sh_link >= header->e_shnum)
		return NULL;
	return index_table(image, best, &sections[best->sh_link]);
}

struct qp_symbols *qp_symbols_load(int fd, const struct dl_phdr_info *loaded, struct qp_build_id id)
{
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return NULL;
	struct image image = { qp_map(fd, 0, status.st_size, PROT_READ, MAP_PRIVATE),
			       status.st_size };
	struct qp_symbols *symbols =
		image.bytes && is_loaded_binary(image, loaded, id) ? index_image(image) : NULL;
	if (!symbols)
		qp_unmap(image.bytes, image.size);
	return symbols;
}

struct qp_symbol qp_symbols_find(struct qp_symbols *symbols, uint64_t offset)
{
	struct bucket *bucket = symbols ? bucket_for(symbols, offset) : NULL;
	if (!bucket || !bucket->symbol)
		return (struct qp_symbol){ 0 };
	return (struct qp_symbol){ symbols->names + symbols->table[bucket->symbol].st_name,
				   &bucket->told_era };
}
