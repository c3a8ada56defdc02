#include "tracepoints/elf/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <lzma.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tracepoints/elf/go_functions.h"
#include "tracepoints/module_key.h"
#include "tracepoints/sites/lists.h"

#define VERSION_IS_HIDDEN 0x8000
#define MAX_EMBEDDED_SIZE ((size_t)256 << 20)
#define UNPACKING_STEP 65536

struct qp_binary {
	int fd;
	Elf *elf;
	char *build_id;
	uint64_t key;
	/* All are read on first use. */
	struct qp_symbol_table *functions, *variables;
	/* A program that is not position-independent and takes the address of a library's function
	 * makes its own PLT entry that function's address, for the whole process. */
	struct qp_symbol_table *stubs;
	GHashTable *wholes; /* from the offset of a cold part to that of its function */
};

static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, GElf_Word type)
{
	GElf_Shdr header;
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			break;
	return section;
}

static Elf_Scn *named_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) &&
		    g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
			return section;
	return NULL;
}

/* Finds the first segment of the type from *index on, and leaves *index after it. */
static bool next_segment(Elf *elf, int *index, GElf_Word type, GElf_Phdr *segment)
{
	while (gelf_getphdr(elf, (*index)++, segment))
		if (segment->p_type == type)
			return true;
	return false;
}

static void take_build_id(struct qp_binary *binary, Elf_Data *notes)
{
	GElf_Nhdr note;
	size_t at = 0, name_at, id_at;
	while (notes && !binary->build_id &&
	       (at = gelf_getnote(notes, at, &note, &name_at, &id_at))) {
		const unsigned char *bytes = notes->d_buf;
		if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz == 0 ||
		    note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0)
			continue;
		GString *text = g_string_new(NULL);
		for (size_t i = 0; i < note.n_descsz; i++)
			g_string_append_printf(text, "%02x", bytes[id_at + i]);
		binary->build_id = g_string_free(text, FALSE);
		binary->key = qp_module_key(bytes + id_at, note.n_descsz);
	}
}

/* A debug file's segments point at nothing, and a fully stripped file has no sections. */
static void read_build_id(struct qp_binary *binary)
{
	Elf *elf = binary->elf;
	for (Elf_Scn *section = NULL; (section = next_section(elf, section, SHT_NOTE));)
		take_build_id(binary, elf_getdata(section, NULL));
	GElf_Phdr notes;
	for (int i = 0; !binary->build_id && next_segment(elf, &i, PT_NOTE, &notes);) {
		Elf_Type type = notes.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;
		take_build_id(binary, elf_getdata_rawchunk(elf, (int64_t)notes.p_offset,
							   notes.p_filesz, type));
	}
}

/* Looks before it opens, since opening a device may act on it, and again after. */
static bool open_regular_file(const char *path, int *fd, GError **error)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return qp_fail(error, "cannot open %s: %s", path, g_strerror(errno));
	if (S_ISREG(status.st_mode)) {
		*fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		if (*fd < 0 || fstat(*fd, &status) != 0)
			return qp_fail(error, "cannot open %s: %s", path, g_strerror(errno));
	}
	return S_ISREG(status.st_mode) || qp_fail(error, "%s is not a regular file", path);
}

struct qp_binary *qp_binary_open(const char *path, GError **error)
{
	g_autoptr(qp_binary) binary = g_new0(struct qp_binary, 1);
	binary->fd = -1;
	if (!open_regular_file(path, &binary->fd, error))
		return NULL;
	elf_version(EV_CURRENT);
	/* Not mapped: a build that truncates the file meanwhile would raise SIGBUS here. */
	binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	if (elf_kind(binary->elf) != ELF_K_ELF) {
		qp_fail(error, "%s is not an ELF file", path);
		return NULL;
	}
	read_build_id(binary);
	return g_steal_pointer(&binary);
}

void qp_binary_close(struct qp_binary *binary)
{
	if (!binary)
		return;
	qp_symbol_table_destroy(binary->functions);
	qp_symbol_table_destroy(binary->variables);
	qp_symbol_table_destroy(binary->stubs);
	g_clear_pointer(&binary->wholes, g_hash_table_unref);
	elf_end(binary->elf);
	if (binary->fd >= 0)
		close(binary->fd);
	g_free(binary->build_id);
	g_free(binary);
}

const char *qp_binary_build_id(const struct qp_binary *binary)
{
	return binary->build_id;
}

uint64_t qp_binary_key(const struct qp_binary *binary)
{
	return binary->key;
}

static bool read_exactly(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

struct qp_elf_file qp_binary_borrow_file(const struct qp_binary *binary)
{
	struct qp_elf_file file = { binary->fd, .read = read_exactly, .allocator = &qp_heap };
	fstat(binary->fd, &file.status);
	return file;
}

uint64_t qp_binary_recorded_key(const struct qp_binary *binary)
{
	struct qp_elf_file file = qp_binary_borrow_file(binary);
	return binary->key ? binary->key : qp_elf_file_content_key(&file);
}

struct Elf *qp_binary_borrow_elf(const struct qp_binary *binary)
{
	return binary->elf;
}

struct symbol_reader {
	Elf *elf;
	Elf_Data *data;
	size_t names_section;
	int index;
	int file; /* counted by next_function(): local symbols follow that of their source file */
	GElf_Sym symbol;
	const char *name;
};

static struct symbol_reader symbols_of(Elf *elf, GElf_Word type)
{
	GElf_Shdr header;
	Elf_Scn *section = next_section(elf, NULL, type);
	if (!section || !gelf_getshdr(section, &header))
		return (struct symbol_reader){ 0 };
	return (struct symbol_reader){ .elf = elf,
				       .data = elf_getdata(section, NULL),
				       .names_section = header.sh_link };
}

static bool next_symbol(struct symbol_reader *reader)
{
	while (reader->index < INT_MAX &&
	       gelf_getsym(reader->data, reader->index++, &reader->symbol)) {
		reader->name =
			elf_strptr(reader->elf, reader->names_section, reader->symbol.st_name);
		if (reader->name)
			return true;
	}
	return false;
}

/* Such a symbol is kept for programs that were linked long ago, as "cfree" is. */
static bool is_of_old_version(Elf_Data *versions, int index)
{
	GElf_Versym version;
	return gelf_getversym(versions, index, &version) && version & VERSION_IS_HIDDEN;
}

static void add_functions(struct qp_binary *binary, Elf *elf, GElf_Word type)
{
	Elf_Data *versions = type == SHT_DYNSYM
				     ? elf_getdata(next_section(elf, NULL, SHT_GNU_versym), NULL)
				     : NULL;
	for (struct symbol_reader reader = symbols_of(elf, type); next_symbol(&reader);) {
		const GElf_Sym *symbol = &reader.symbol;
		if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_value == 0)
			continue;
		qp_symbol_table_add(
			symbol->st_shndx == SHN_UNDEF ? binary->stubs : binary->functions,
			(struct qp_binary_symbol){
				reader.name,
				symbol->st_value,
				symbol->st_size,
				.is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
				.is_alias = GELF_ST_BIND(symbol->st_info) == STB_WEAK ||
					    is_of_old_version(versions, reader.index - 1),
			});
	}
}

/* "parse.cold" and "parse.cold.1" hold the unlikely paths of "parse". Returns that name's length.
 */
static size_t whole_name_length(const char *name)
{
	const char *mark = strstr(name, ".cold");
	return mark && !mark[5 + strspn(mark + 5, ".0123456789")] ? (size_t)(mark - name) : 0;
}

static bool next_function(struct symbol_reader *reader)
{
	while (next_symbol(reader)) {
		reader->file += GELF_ST_TYPE(reader->symbol.st_info) == STT_FILE;
		if (GELF_ST_TYPE(reader->symbol.st_info) == STT_FUNC && reader->symbol.st_value)
			return true;
	}
	return false;
}

/* A function of the part's own source file comes first, since static ones may share a name. */
static void link_cold_parts(struct qp_binary *binary, Elf *elf)
{
	g_autoptr(GHashTable) starts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (struct symbol_reader reader = symbols_of(elf, SHT_SYMTAB); next_function(&reader);) {
		void *start = GSIZE_TO_POINTER(reader.symbol.st_value);
		g_hash_table_insert(starts, g_strdup_printf("%d %s", reader.file, reader.name),
				    start);
		g_hash_table_insert(starts, g_strdup(reader.name), start);
	}
	for (struct symbol_reader reader = symbols_of(elf, SHT_SYMTAB); next_function(&reader);) {
		int length = (int)whole_name_length(reader.name);
		if (!length)
			continue;
		g_autofree char *in_file =
			g_strdup_printf("%d %.*s", reader.file, length, reader.name);
		void *start = g_hash_table_lookup(starts, in_file);
		start = start ? start : g_hash_table_lookup(starts, strchr(in_file, ' ') + 1);
		if (start)
			g_hash_table_insert(binary->wholes,
					    GSIZE_TO_POINTER(reader.symbol.st_value), start);
	}
}

/* NULL if it is damaged, or too large. */
static GByteArray *unpack_xz(const Elf_Data *packed)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_EMBEDDED_SIZE, 0);
	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	while (result == LZMA_OK && stream.total_out < MAX_EMBEDDED_SIZE) {
		g_byte_array_set_size(bytes, stream.total_out + UNPACKING_STEP);
		stream.next_out = bytes->data + stream.total_out;
		stream.avail_out = UNPACKING_STEP;
		result = lzma_code(&stream, LZMA_FINISH);
	}
	g_byte_array_set_size(bytes, stream.total_out);
	lzma_end(&stream);
	return result == LZMA_STREAM_END ? g_steal_pointer(&bytes) : NULL;
}

/* Fedora and Android keep a stripped file's local symbols in a small ELF file inside it. */
static void visit_symbol_tables(struct qp_binary *binary, void (*visit)(struct qp_binary *, Elf *))
{
	visit(binary, binary->elf);
	GElf_Shdr header;
	Elf_Data *packed = elf_rawdata(named_section(binary->elf, ".gnu_debugdata", &header), NULL);
	g_autoptr(GByteArray) bytes = packed && packed->d_buf ? unpack_xz(packed) : NULL;
	Elf *embedded = bytes ? elf_memory((char *)bytes->data, bytes->len) : NULL;
	if (elf_kind(embedded) == ELF_K_ELF)
		visit(binary, embedded);
	elf_end(embedded);
}

static void add_symbol_table(struct qp_binary *binary, Elf *elf)
{
	add_functions(binary, elf, SHT_SYMTAB);
}

static void add_go_functions(struct qp_binary *binary)
{
	GElf_Shdr header;
	Elf_Scn *section = named_section(binary->elf, ".gopclntab", &header);
	if (!section)
		section = named_section(binary->elf, ".data.rel.ro.gopclntab", &header);
	Elf_Data *data = elf_rawdata(section, NULL);
	if (data && data->d_buf && named_section(binary->elf, ".text", &header))
		qp_go_functions_add(binary->functions, data->d_buf, data->d_size, header.sh_addr);
}

static struct qp_symbol_table *functions_of(struct qp_binary *binary)
{
	if (!binary->functions) {
		binary->functions = qp_symbol_table_create();
		binary->stubs = qp_symbol_table_create();
		visit_symbol_tables(binary, add_symbol_table);
		add_functions(binary, binary->elf, SHT_DYNSYM);
		if (qp_binary_is_stripped(binary))
			add_go_functions(binary);
	}
	return binary->functions;
}

const struct qp_binary_symbol *qp_binary_functions(struct qp_binary *binary, size_t *count)
{
	return qp_symbol_table_all(functions_of(binary), count);
}

const struct qp_binary_symbol *qp_binary_function_at(struct qp_binary *binary, uint64_t offset)
{
	const struct qp_binary_symbol *symbol = qp_symbol_table_at(functions_of(binary), offset);
	return symbol ? symbol : qp_symbol_table_at(binary->stubs, offset);
}

static void add_variables(struct qp_binary *binary, GElf_Word type)
{
	for (struct symbol_reader reader = symbols_of(binary->elf, type); next_symbol(&reader);) {
		const GElf_Sym *symbol = &reader.symbol;
		if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size &&
		    symbol->st_shndx != SHN_UNDEF)
			qp_symbol_table_add(binary->variables,
					    (struct qp_binary_symbol){ reader.name,
								       symbol->st_value,
								       .size = symbol->st_size });
	}
}

const struct qp_binary_symbol *qp_binary_variable_at(struct qp_binary *binary, uint64_t offset)
{
	if (!binary->variables) {
		binary->variables = qp_symbol_table_create();
		add_variables(binary, SHT_SYMTAB);
		add_variables(binary, SHT_DYNSYM);
	}
	return qp_symbol_table_at(binary->variables, offset);
}

uint64_t qp_binary_whole_function(struct qp_binary *binary, uint64_t start)
{
	const struct qp_binary_symbol *symbol = qp_binary_function_at(binary, start);
	if (!symbol || !whole_name_length(symbol->name))
		return start;
	if (!binary->wholes) {
		binary->wholes = g_hash_table_new(NULL, NULL);
		visit_symbol_tables(binary, link_cold_parts);
	}
	void *whole = g_hash_table_lookup(binary->wholes, GSIZE_TO_POINTER(symbol->offset));
	return whole ? GPOINTER_TO_SIZE(whole) : start;
}

bool qp_binary_file_offset(const struct qp_binary *binary, uint64_t offset, uint64_t *in_file)
{
	GElf_Phdr segment;
	for (int i = 0; next_segment(binary->elf, &i, PT_LOAD, &segment);) {
		if (offset >= segment.p_vaddr && offset - segment.p_vaddr < segment.p_filesz) {
			*in_file = offset - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

/* Not elf_getdata_rawchunk(), which keeps every piece, and searches them all for the next. */
bool qp_binary_read(const struct qp_binary *binary, uint64_t in_file, void *bytes, size_t size)
{
	return read_exactly(binary->fd, bytes, size, in_file);
}

bool qp_binary_section(const struct qp_binary *binary, const char *name, uint64_t *offset,
		       uint64_t *size)
{
	GElf_Shdr header;
	if (!named_section(binary->elf, name, &header))
		return false;
	*offset = header.sh_addr;
	*size = header.sh_size;
	return true;
}

bool qp_binary_has_dwarf(const struct qp_binary *binary, const char *part)
{
	GElf_Shdr header;
	g_autofree char *plain = g_strconcat(".debug_", part, NULL);
	g_autofree char *packed = g_strconcat(".zdebug_", part, NULL);
	return named_section(binary->elf, plain, &header) ||
	       named_section(binary->elf, packed, &header);
}

static bool is_marked_pie(Elf *elf)
{
	Elf_Data *data = elf_getdata(next_section(elf, NULL, SHT_DYNAMIC), NULL);
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_FLAGS_1)
			return entry.d_un.d_val & DF_1_PIE;
	return false;
}

bool qp_binary_is_static(const struct qp_binary *binary)
{
	GElf_Ehdr header;
	GElf_Phdr interpreter;
	int index = 0;
	if (!gelf_getehdr(binary->elf, &header) ||
	    next_segment(binary->elf, &index, PT_INTERP, &interpreter))
		return false;
	return header.e_type == ET_EXEC || is_marked_pie(binary->elf);
}

bool qp_binary_is_stripped(const struct qp_binary *binary)
{
	return !next_section(binary->elf, NULL, SHT_SYMTAB);
}

bool qp_binary_imports(const struct qp_binary *binary, const char *name)
{
	for (struct symbol_reader reader = symbols_of(binary->elf, SHT_DYNSYM);
	     next_symbol(&reader);)
		if (reader.symbol.st_shndx == SHN_UNDEF && strcmp(reader.name, name) == 0)
			return true;
	return false;
}

bool qp_binary_has_sites(const struct qp_binary *binary)
{
	uint64_t offset, size;
	return qp_binary_section(binary, QP_OWN_SITES_SECTION, &offset, &size) ||
	       qp_binary_section(binary, QP_XRAY_SITES_SECTION, &offset, &size);
}
