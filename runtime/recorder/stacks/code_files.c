#include "runtime/recorder/stacks/code_files.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/recorder/stacks/names.h"
#include "tracepoints/module_key.h"

/* The dynamic linker's first function has neither a symbol nor unwind rules. */
#define LINKER_START_BYTES 80

struct qp_code_files {
	GHashTable *by_identity; /* to struct qp_code_file, or to NULL for what is no ELF file */
	struct qp_code_file *vdso;
	struct qp_names *names;
};

static void destroy_place(void *data)
{
	struct qp_code_place *place = data;
	free(place->rules);
	g_free(place);
}

static void destroy_file(void *data)
{
	struct qp_code_file *file = data;
	if (!file)
		return;
	g_hash_table_unref(file->places);
	g_hash_table_unref(file->named);
	dwarf_cfi_end(file->unwind_table);
	qp_binary_close(file->binary);
	g_free(file->path);
	g_free(file->location);
	g_free(file);
}

struct qp_code_files *qp_code_files_create(void)
{
	struct qp_code_files *files = g_new0(struct qp_code_files, 1);
	files->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_file);
	files->names = qp_names_create();
	return files;
}

void qp_code_files_destroy(struct qp_code_files *files)
{
	g_hash_table_unref(files->by_identity);
	destroy_file(files->vdso);
	qp_names_destroy(files->names);
	g_free(files);
}

static struct qp_code_file *create_file(struct qp_code_files *files, const char *location,
					const char *path)
{
	struct qp_binary *binary = qp_binary_open(location, NULL);
	if (!binary)
		return NULL;
	struct qp_code_file *file = g_new0(struct qp_code_file, 1);
	file->path = g_strdup(path);
	file->location = g_strdup(location);
	file->binary = binary;
	file->key =
		qp_binary_key(binary) ? qp_binary_key(binary) : qp_module_key(path, strlen(path));
	file->places = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, destroy_place);
	file->named = g_hash_table_new(NULL, NULL);
	file->files = files;
	return file;
}

struct qp_code_file *qp_code_files_open(struct qp_code_files *files, const char *location,
					const char *path)
{
	struct stat status;
	if (stat(location, &status) != 0)
		return NULL;
	g_autofree char *identity =
		g_strdup_printf("%lu %lu %ld.%ld %s", status.st_dev, status.st_ino,
				status.st_mtim.tv_sec, status.st_mtim.tv_nsec, path);
	void *file;
	if (!g_hash_table_lookup_extended(files->by_identity, identity, NULL, &file)) {
		file = create_file(files, location, path);
		g_hash_table_insert(files->by_identity, g_steal_pointer(&identity), file);
	}
	return file;
}

struct qp_code_file *qp_code_files_open_here(struct qp_code_files *files, const char *path)
{
	char real[PATH_MAX];
	return realpath(path, real) ? qp_code_files_open(files, real, real) : NULL;
}

/* Every process has the same one as we do. */
struct qp_code_file *qp_code_files_vdso(struct qp_code_files *files)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel tells it
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (files->vdso || !image)
		return files->vdso;
	int copy = memfd_create("vdso", MFD_CLOEXEC);
	g_autofree char *location = g_strdup_printf("/proc/self/fd/%d", copy);
	if (write(copy, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize) > 0)
		files->vdso = create_file(files, location, "[vdso]");
	close(copy);
	return files->vdso;
}

bool qp_code_file_bias(const struct qp_code_file *file, uint64_t address, uint64_t in_file,
		       uint64_t *bias)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(qp_binary_borrow_elf(file->binary), i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    in_file < segment.p_offset + segment.p_filesz) {
			*bias = address - in_file + segment.p_offset - segment.p_vaddr;
			return true;
		}
	}
	return false;
}

/* The section .eh_frame_hdr, as linkers write it. Its addresses count from its own. */
struct qp_unwind_index {
	unsigned char encodings[4];
	int32_t table, count;
	struct {
		int32_t start, entry;
	} rows[];
};

static void read_unwind_index(struct qp_code_file *file)
{
	static const unsigned char usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					       DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	Elf *elf = qp_binary_borrow_elf(file->binary);
	GElf_Phdr segment = { 0 };
	for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
		if (!gelf_getphdr(elf, i, &segment))
			return;
	Elf_Data *data =
		elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_WORD);
	if (!data || data->d_size < sizeof(*file->index) || memcmp(data->d_buf, usual, 4) != 0)
		return;
	file->index = data->d_buf;
	file->index_offset = segment.p_vaddr;
	file->index_rows = (data->d_size - sizeof(*file->index)) / sizeof(file->index->rows[0]);
}

/* Even a stripped file lists where its functions start: in the index of its unwind table. */
static uint64_t start_in_unwind_index(const struct qp_code_file *file, uint64_t offset)
{
	size_t low = 0, high = file->index_rows;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (file->index_offset + file->index->rows[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? file->index_offset + file->index->rows[low - 1].start : offset;
}

static Dwarf_Frame *rules_in(Dwarf_CFI *table, uint64_t offset)
{
	Dwarf_Frame *rules = NULL;
	return table && dwarf_cfi_addrframe(table, offset, &rules) == 0 ? rules : NULL;
}

static uint64_t entry_point(const struct qp_code_file *file)
{
	GElf_Ehdr header;
	return gelf_getehdr(qp_binary_borrow_elf(file->binary), &header) ? header.e_entry : 0;
}

static bool is_in_plt(const struct qp_code_file *file, uint64_t offset)
{
	static const char *const names[] = { ".plt", ".plt.got", ".plt.sec" };
	uint64_t begin, size;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (qp_binary_section(file->binary, names[i], &begin, &size) &&
		    offset - begin < size)
			return true;
	return false;
}

static const char *usual_name(const struct qp_code_file *file, uint64_t function)
{
	const struct qp_binary_symbol *symbol = qp_binary_function_at(file->binary, function);
	if (symbol)
		return symbol->name;
	if (function == entry_point(file))
		return "_start";
	return is_in_plt(file, function) ? "[plt]" : NULL;
}

struct qp_code_place *qp_code_file_place(struct qp_code_file *file, uint64_t offset)
{
	struct qp_code_place *place = g_hash_table_lookup(file->places, &offset);
	if (place)
		return place;
	if (g_hash_table_size(file->places) == 0) {
		file->unwind_table = dwarf_getcfi_elf(qp_binary_borrow_elf(file->binary));
		read_unwind_index(file);
	}
	place = g_new(struct qp_code_place, 1);
	*place = (struct qp_code_place){ offset, offset,
					 .rules = rules_in(file->unwind_table, offset) };
	const struct qp_binary_symbol *symbol = qp_binary_function_at(file->binary, offset);
	if (symbol)
		place->function = symbol->offset;
	else if (place->rules)
		place->function = start_in_unwind_index(file, offset);
	else if (entry_point(file) && offset - entry_point(file) < LINKER_START_BYTES)
		place->function = entry_point(file);
	place->is_entry = place->function == entry_point(file);
	g_hash_table_insert(file->places, &place->offset, place);
	return place;
}

void qp_code_file_name(struct qp_code_file *file, uint64_t function, const char *name)
{
	if (!g_hash_table_add(file->named, GSIZE_TO_POINTER(function)))
		return;
	if (g_hash_table_size(file->named) == 1)
		qp_names_add_module(file->files->names, file->key, qp_binary_build_id(file->binary),
				    file->path);
	name = name ? name : usual_name(file, function);
	if (name)
		qp_names_add_symbol(file->files->names, file->key, function, name);
}

void qp_code_files_emit_names(struct qp_code_files *files, bool again)
{
	qp_names_emit(files->names, again);
}
