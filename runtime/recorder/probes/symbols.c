#include "runtime/recorder/probes/symbols.h"

#include <gelf.h>

GArray *qp_function_symbols(const struct qp_code_file *file)
{
	GArray *symbols = g_array_new(false, false, sizeof(struct qp_function_symbol));
	Elf *elf = qp_binary_borrow_elf(file->binary);
	GElf_Shdr header;
	GElf_Sym symbol;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			int type = GELF_ST_TYPE(symbol.st_info);
			struct qp_function_symbol found = {
				elf_strptr(elf, header.sh_link, symbol.st_name), symbol.st_value,
				GELF_ST_BIND(symbol.st_info) == STB_LOCAL, type == STT_GNU_IFUNC
			};
			if ((type == STT_FUNC || found.is_indirect) && found.name &&
			    symbol.st_shndx != SHN_UNDEF)
				g_array_append_val(symbols, found);
		}
	}
	return symbols;
}

static bool starts_function(struct qp_code_file *file, uint64_t offset)
{
	struct qp_extent extent = qp_code_file_extent(file, offset);
	return offset && extent.begin == offset && extent.end > offset;
}

GArray *qp_resolver_choices(struct qp_code_file *file, uint64_t resolver)
{
	GArray *choices = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(GArray) code = qp_instructions_read(file, qp_code_file_extent(file, resolver));
	for (guint i = 0; code && i < code->len; i++) {
		const struct qp_instruction *at = &g_array_index(code, struct qp_instruction, i);
		uint64_t address = at->reference ? at->reference : at->constant;
		if (starts_function(file, address))
			g_array_append_val(choices, address);
	}
	return choices;
}

static uint64_t find_slot(Elf *elf, Elf_Scn *relocations, Elf_Scn *symbols, const char *name)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	GElf_Sym symbol;
	if (!gelf_getshdr(symbols, &header))
		return 0;
	for (int i = 0; gelf_getrela(elf_getdata(relocations, NULL), i, &relocation); i++)
		if (gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
				&symbol) &&
		    g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
			return relocation.r_offset;
	return 0;
}

uint64_t qp_import_slot(const struct qp_code_file *file, const char *name)
{
	Elf *elf = qp_binary_borrow_elf(file->binary);
	GElf_Shdr header;
	uint64_t slot = 0;
	for (Elf_Scn *section = NULL; !slot && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			slot = find_slot(elf, section, elf_getscn(elf, header.sh_link), name);
	return slot;
}

/* A stub jumps through its slot at once, or after one instruction that marks a branch target. */
static bool is_stub_for(const struct qp_code_file *file, uint64_t offset, uint64_t slot)
{
	struct qp_instruction at;
	if (!qp_instruction_read(file, offset, &at) ||
	    (at.kind == QP_INSTRUCTION_PLAIN &&
	     !qp_instruction_read(file, offset + at.length, &at)))
		return false;
	return at.kind == QP_INSTRUCTION_JUMP && at.reference == slot;
}

bool qp_function_uses_slot(struct qp_code_file *file, uint64_t function, uint64_t slot)
{
	g_autoptr(GArray) code = qp_instructions_read(file, qp_code_file_extent(file, function));
	for (guint i = 0; code && i < code->len; i++) {
		const struct qp_instruction *at = &g_array_index(code, struct qp_instruction, i);
		if (at->reference == slot || (at->kind == QP_INSTRUCTION_CALL && at->target &&
					      is_stub_for(file, at->target, slot)))
			return true;
	}
	return false;
}
