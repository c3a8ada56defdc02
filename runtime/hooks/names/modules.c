#include "runtime/hooks/names/modules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

#include "tracepoints/module_key.h"
#include "tracepoints/packed/blocks.h"

/* Only ever added to, at the head, so that it needs no lock. */
static struct qp_module *modules;

struct search {
	uintptr_t address;
	struct qp_range range;
	struct dl_phdr_info found;
};

static int check_binary(struct dl_phdr_info *binary, size_t size, void *data)
{
	(void)size;
	struct search *search = data;
	struct qp_range range = { UINTPTR_MAX, 0 };
	for (size_t i = 0; i < binary->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &binary->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD)
			continue;
		range.begin = QP_MIN(range.begin, binary->dlpi_addr + segment->p_vaddr);
		range.end =
			QP_MAX(range.end, binary->dlpi_addr + segment->p_vaddr + segment->p_memsz);
	}
	search->range = range;
	search->found = *binary;
	return qp_range_has(range, search->address);
}

static struct qp_build_id find_in_notes(const struct dl_phdr_info *binary, const Elf64_Phdr *notes)
{
	const uint8_t *start = (const uint8_t *)(binary->dlpi_addr + notes->p_vaddr);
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

static struct qp_build_id find_build_id(const struct dl_phdr_info *binary)
{
	struct qp_build_id id = { 0 };
	for (size_t i = 0; i < binary->dlpi_phnum && !id.size; i++)
		if (binary->dlpi_phdr[i].p_type == PT_NOTE)
			id = find_in_notes(binary, &binary->dlpi_phdr[i]);
	return id;
}

/* The loader has no name for the program, and /proc names the loader if that was run by hand. */
static int open_binary(const struct dl_phdr_info *binary, const char **name)
{
	bool is_program = !*binary->dlpi_name;
	*name = is_program ? (const char *)getauxval(AT_EXECFN) : binary->dlpi_name;
	int fd = is_program && getauxval(AT_BASE) ? qp_open("/proc/self/exe", O_RDONLY) : -1;
	return fd >= 0 ? fd : qp_open(*name, O_RDONLY);
}

static void describe(struct qp_module *module, struct qp_build_id id, int fd, const char *name)
{
	for (size_t i = 0; i < 2 * id.size && 2 * id.size < sizeof(module->build_id); i++)
		module->build_id[i] = "0123456789abcdef"[id.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	char *path = mempcpy(module->description, module->build_id, strlen(module->build_id));
	*path++ = ' ';
	size_t room = (size_t)(module->description + sizeof(module->description) - path);
	if (fd < 0 || !qp_path_of(fd, path, room))
		memcpy(path, name, strnlen(name, room - 1));
	char *remark = strstr(path, " (deleted)");
	if (remark && !remark[strlen(" (deleted)")])
		*remark = '\0';
	module->path = path;
	module->key =
		id.size ? qp_module_key(id.bytes, id.size) : qp_module_key(path, strlen(path));
}

/* A library that is opened over and over must not cost memory each time. */
static struct qp_module *find_earlier_load(struct qp_module *module)
{
	for (struct qp_module *earlier = QP_LOAD(modules); earlier; earlier = earlier->next) {
		if (earlier->key != module->key)
			continue;
		if (earlier->bias == module->bias && earlier->range.end == module->range.end)
			return earlier;
		module->symbols = earlier->symbols;
	}
	return NULL;
}

static struct qp_module *add_module(const struct search *search)
{
	struct qp_module *module = qp_allocate(sizeof(*module));
	if (!module)
		return NULL;
	const char *name;
	int fd = open_binary(&search->found, &name);
	struct qp_build_id id = find_build_id(&search->found);
	module->range = search->range;
	module->bias = search->found.dlpi_addr;
	describe(module, id, fd, name);

	struct qp_module *earlier = find_earlier_load(module);
	if (earlier) {
		qp_unmap(module, sizeof(*module));
		module = earlier;
	} else {
		if (!module->symbols)
			module->symbols = qp_symbols_load(fd, &search->found, id);
		do
			module->next = QP_LOAD(modules);
		while (!QP_SWAP_IF(modules, module->next, module));
	}
	qp_close(fd);
	QP_STORE(module->is_loaded, true);
	return module;
}

struct qp_module *qp_modules_find(uintptr_t address)
{
	for (struct qp_module *module = QP_LOAD(modules); module; module = module->next)
		if (qp_range_has(module->range, address) && QP_LOAD(module->is_loaded))
			return module;
	/* A handler that jumped out of here would leave the loader's lock held. */
	uint64_t mask = qp_signals_block();
	struct search search = { .address = address };
	struct qp_module *module =
		dl_iterate_phdr(check_binary, &search) ? add_module(&search) : NULL;
	qp_signals_restore(mask);
	return module;
}

static int check_same_binary(struct dl_phdr_info *binary, size_t size, void *data)
{
	(void)size;
	const struct qp_module *module = data;
	if (binary->dlpi_addr != module->bias)
		return false;
	struct qp_build_id id = find_build_id(binary);
	return id.size ? qp_module_key(id.bytes, id.size) == module->key : !*module->build_id;
}

bool qp_modules_check(void)
{
	bool changed = false;
	for (struct qp_module *module = QP_LOAD(modules); module; module = module->next) {
		if (QP_LOAD(module->is_loaded) && !dl_iterate_phdr(check_same_binary, module)) {
			QP_STORE(module->is_loaded, false);
			changed = true;
		}
	}
	return changed;
}
