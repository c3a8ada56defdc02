#include "runtime/recorder/stacks/code_files.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/stacks/definitions.h"
#include "runtime/recorder/stacks/signal_frame.h"
#include "tracepoints/elf/debug_file.h"
#include "tracepoints/module_key.h"

/* The dynamic linker's first function has neither a symbol nor unwind rules. */
#define LINKER_START_BYTES 80

struct qp_code_files {
	GHashTable *by_identity; /* to struct qp_code_file, or to NULL for what is no ELF file */
	struct qp_code_file *vdso, *stand_ins[QP_STAND_INS];
	struct qp_definitions *definitions;
};

/* Each source opens the files for itself, and a reader keeps one name for a function. */
static GHashTable *renamed;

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
	dwarf_end(file->dwarf);
	qp_binary_close(file->debug_file);
	g_hash_table_unref(file->given_names);
	qp_binary_close(file->binary);
	g_free(file->path);
	qp_close(&file->handle);
	g_free(file);
}

struct qp_code_files *qp_code_files_create(void)
{
	struct qp_code_files *files = g_new0(struct qp_code_files, 1);
	files->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_file);
	files->definitions = qp_definitions_create();
	return files;
}

void qp_code_files_destroy(struct qp_code_files *files)
{
	g_hash_table_unref(files->by_identity);
	destroy_file(files->vdso);
	for (int kind = 0; kind < QP_STAND_INS; kind++)
		destroy_file(files->stand_ins[kind]);
	qp_definitions_destroy(files->definitions);
	g_free(files);
}

static struct qp_code_file *create_file(struct qp_code_files *files, const char *path)
{
	struct qp_code_file *file = g_new0(struct qp_code_file, 1);
	file->path = g_strdup(path);
	file->handle = -1;
	file->key = qp_module_key(path, strlen(path));
	file->places = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, destroy_place);
	file->named = g_hash_table_new(NULL, NULL);
	file->given_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	file->files = files;
	return file;
}

static struct qp_code_file *open_file(struct qp_code_files *files, const char *location,
				      const char *path)
{
	struct qp_binary *binary = qp_binary_open(location, NULL);
	if (!binary)
		return NULL;
	struct qp_code_file *file = create_file(files, path);
	file->binary = binary;
	file->handle = open(location, O_PATH | O_CLOEXEC);
	file->key = qp_binary_recorded_key(binary);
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
		file = open_file(files, location, path);
		if (file)
			((struct qp_code_file *)file)->inode = status.st_ino;
		g_hash_table_insert(files->by_identity, g_steal_pointer(&identity), file);
	}
	return file;
}

struct qp_code_file *qp_code_files_open_here(struct qp_code_files *files, const char *path)
{
	char real[PATH_MAX];
	return realpath(path, real) ? qp_code_files_open(files, real, real) : NULL;
}

struct qp_code_file *qp_code_files_find(struct qp_code_files *files, const char *path,
					uint64_t inode)
{
	g_autoptr(GList) all = g_hash_table_get_values(files->by_identity);
	for (GList *item = all; item; item = item->next) {
		struct qp_code_file *file = item->data;
		if (file && file->inode == inode && g_str_equal(file->path, path))
			return file;
	}
	return NULL;
}

char *qp_path_before_deletion(const char *path)
{
	static const char mark[] = " (deleted)";
	return g_strndup(path, strlen(path) - (g_str_has_suffix(path, mark) ? strlen(mark) : 0));
}

struct qp_code_file *qp_code_files_stand_in(struct qp_code_files *files, enum qp_stand_in kind)
{
	static const char *const names[] = { [QP_GENERATED_CODE] = "[code made at run time]",
					     [QP_NAMED_GENERATED_CODE] = "[JIT]",
					     [QP_UNREADABLE_FILE] = "[unreadable file]",
					     [QP_LEFT_OUT] = "[left out]" };
	if (!files->stand_ins[kind])
		files->stand_ins[kind] = create_file(files, names[kind]);
	return files->stand_ins[kind];
}

uint64_t qp_stand_in_function(struct qp_code_file *stand_in, const char *name)
{
	uint64_t number = qp_module_key(name, strlen(name)) % (UINT64_C(1) << 48);
	if (!g_hash_table_contains(stand_in->given_names, GSIZE_TO_POINTER(number)))
		g_hash_table_insert(stand_in->given_names, GSIZE_TO_POINTER(number),
				    g_strdup(name));
	return number;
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
		files->vdso = open_file(files, location, "[vdso]");
	close(copy);
	return files->vdso;
}

bool qp_code_file_is_instrumented(const struct qp_code_file *file)
{
	return qp_binary_has_sites(file->binary) ||
	       qp_binary_imports(file->binary, "__cyg_profile_func_enter") ||
	       qp_binary_imports(file->binary, "qprof_block_begin");
}

bool qp_code_file_loads_other_code(const struct qp_code_file *file)
{
	static const char *const loaders[] = {
		"dlopen",  "dlmopen",     "execl",        "execle", "execlp",
		"execv",   "execve",      "execveat",     "execvp", "execvpe",
		"fexecve", "posix_spawn", "posix_spawnp", "system", "popen",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(loaders); i++)
		if (qp_binary_imports(file->binary, loaders[i]))
			return true;
	return false;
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

/* Code that is built without exceptions or unwind tables, and Go's, has its rules only there. */
static Dwarf_CFI *debug_frame_table(struct qp_code_file *file)
{
	if (file->looked_for_dwarf)
		return dwarf_getcfi(file->dwarf);
	file->looked_for_dwarf = true;
	struct qp_binary *holder = file->binary;
	if (!qp_binary_has_dwarf(holder, "frame"))
		holder = file->debug_file = qp_debug_file_of(holder, file->path);
	if (holder && qp_binary_has_dwarf(holder, "frame"))
		file->dwarf = dwarf_begin_elf(qp_binary_borrow_elf(holder), DWARF_C_READ, NULL);
	return dwarf_getcfi(file->dwarf);
}

static bool has_signal_return_at(const struct qp_code_file *file, uint64_t offset)
{
	char code[sizeof(QP_SIGNAL_RETURN_CODE) - 1];
	uint64_t in_file;
	return qp_binary_file_offset(file->binary, offset, &in_file) &&
	       qp_binary_read(file->binary, in_file, code, sizeof(code)) &&
	       memcmp(code, QP_SIGNAL_RETURN_CODE, sizeof(code)) == 0;
}

/* A caller's place is the byte before its return address, and a system call's is after it. */
static bool find_signal_return(const struct qp_code_file *file, uint64_t offset, uint64_t *start)
{
	const uint64_t starts[] = { offset + 1, offset, offset - QP_SIGNAL_RETURN_SECOND,
				    offset - (sizeof(QP_SIGNAL_RETURN_CODE) - 1) };
	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		if (has_signal_return_at(file, starts[i])) {
			*start = starts[i];
			return true;
		}
	}
	return false;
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

static char *function_identity(const struct qp_code_file *file, uint64_t function)
{
	return g_strdup_printf("%lx %lx", file->key, function);
}

void qp_code_file_rename(const struct qp_code_file *file, uint64_t function, const char *name)
{
	if (!renamed)
		renamed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_hash_table_insert(renamed, function_identity(file, function), (char *)name);
}

const char *qp_code_file_function_name(const struct qp_code_file *file, uint64_t function)
{
	const char *given = g_hash_table_lookup(file->given_names, GSIZE_TO_POINTER(function));
	if (!file->binary)
		return given ? given : file->path;
	g_autofree char *identity = renamed ? function_identity(file, function) : NULL;
	if (identity && g_hash_table_contains(renamed, identity))
		return g_hash_table_lookup(renamed, identity);
	if (has_signal_return_at(file, function))
		return "[signal handler called]";
	const struct qp_binary_symbol *symbol = qp_binary_function_at(file->binary, function);
	if (symbol)
		return qp_recordable_names(symbol);
	if (function == entry_point(file))
		return "_start";
	return is_in_plt(file, function) ? "[plt]" : NULL;
}

struct qp_code_place *qp_code_file_place(struct qp_code_file *file, uint64_t offset)
{
	struct qp_code_place *place = g_hash_table_lookup(file->places, &offset);
	if (place)
		return place;
	uint64_t begin, size;
	if (g_hash_table_size(file->places) == 0) {
		file->unwind_table = dwarf_getcfi_elf(qp_binary_borrow_elf(file->binary));
		read_unwind_index(file);
		file->is_go = qp_binary_section(file->binary, ".go.buildinfo", &begin, &size);
	}
	place = g_new(struct qp_code_place, 1);
	*place = (struct qp_code_place){ offset, offset,
					 .rules = rules_in(file->unwind_table, offset) };
	bool is_indexed = place->rules != NULL;
	if (!is_indexed)
		place->rules = rules_in(debug_frame_table(file), offset);
	const struct qp_binary_symbol *symbol = qp_binary_function_at(file->binary, offset);
	if (!symbol && file->debug_file)
		symbol = qp_binary_function_at(file->debug_file, offset);
	if (symbol)
		place->function = symbol->offset;
	else if (is_indexed)
		place->function = start_in_unwind_index(file, offset);
	else if (qp_binary_section(file->binary, ".init", &begin, &size) && offset - begin < size)
		place->function = begin; /* _init has neither a size nor rules */
	else if (entry_point(file) && offset - entry_point(file) < LINKER_START_BYTES)
		place->function = entry_point(file);
	place->is_entry = place->function == entry_point(file);
	place->whole = qp_binary_whole_function(file->binary, place->function);
	place->is_signal_return = find_signal_return(file, offset, &place->whole);
	g_hash_table_insert(file->places, &place->offset, place);
	return place;
}

struct qp_extent qp_code_file_extent(struct qp_code_file *file, uint64_t offset)
{
	if (is_in_plt(file, offset))
		return (struct qp_extent){ 0 };
	const struct qp_binary_symbol *symbol = qp_binary_function_at(file->binary, offset);
	if (symbol && symbol->size)
		return (struct qp_extent){ symbol->offset, symbol->offset + symbol->size };
	/* Without a size, the function ends where its unwind rules do. */
	struct qp_extent extent = { qp_code_file_place(file, offset)->function, offset };
	for (Dwarf_Addr end;; extent.end = end) {
		Dwarf_Frame *rules = rules_in(file->unwind_table, extent.end);
		bool goes_on = rules && start_in_unwind_index(file, extent.end) == extent.begin &&
			       dwarf_frame_info(rules, NULL, &end, NULL) >= 0 && end > extent.end;
		free(rules);
		if (!goes_on)
			break;
	}
	return extent.end > offset ? extent : (struct qp_extent){ 0 };
}

void qp_code_file_define(struct qp_code_file *file, uint64_t function)
{
	if (!g_hash_table_add(file->named, GSIZE_TO_POINTER(function)))
		return;
	if (g_hash_table_size(file->named) == 1) {
		qp_definitions_add_module(file->files->definitions, file->key,
					  file->binary ? qp_binary_build_id(file->binary) : NULL,
					  file->path);
		/* A reader needs the file at its first frame, to find what was inlined there. */
		qp_definitions_emit(file->files->definitions, false);
	}
	const char *name = qp_code_file_function_name(file, function);
	if (name)
		qp_definitions_add_symbol(file->files->definitions, file->key, function, name);
}

void qp_code_files_emit_names(struct qp_code_files *files, bool again)
{
	qp_definitions_emit(files->definitions, again);
}
