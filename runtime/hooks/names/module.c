#include "runtime/hooks/names/module.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "runtime/hooks/system/cpu.h"
#include "runtime/hooks/system/dynamic.h"
#include "tracepoints/module_key.h"

#define POPULATE_WRITE 23 /* MADV_POPULATE_WRITE, which the headers of glibc 2.34 lack */
#define DELETED " (deleted)"
/* Descriptors are the program's to use, so few are kept, and none under a lower limit than this. */
#define MAX_KEPT_FILES 16
#define USUAL_FILE_LIMIT 1024

static int kept_files;

/* All of it is about to be written, and one system call is cheaper than a fault for each page. */
static void *allocate_filled(size_t size)
{
	void *memory = qp_allocate(size);
	if (memory && size > QP_MAX_PAGE_SIZE)
		qp_syscall(SYS_madvise, memory, size, POPULATE_WRITE);
	return memory;
}

static const struct qp_allocator allocator = { allocate_filled, qp_unmap };

static bool read_exactly(int fd, void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		long length = qp_syscall(SYS_pread64, fd, (char *)bytes + done, size - done,
					 offset + done);
		if (length <= 0)
			return false;
		done += (size_t)length;
	}
	return true;
}

static bool part_has_hash(int fd, uint64_t offset, size_t size, uint64_t hash)
{
	/* The registry's lock covers it, and a thread's stack may have no room for it. */
	static char bytes[QP_HEADERS_SIZE];
	return size <= sizeof(bytes) && read_exactly(fd, bytes, size, offset) &&
	       qp_module_key(bytes, size) == hash;
}

static bool is_loaded_file(int fd, const struct qp_identity *identity)
{
	Elf64_Ehdr header;
	if (identity->build_id_size)
		return part_has_hash(fd, identity->build_id_offset, identity->build_id_size,
				     identity->key);
	return read_exactly(fd, &header, sizeof(header), 0) &&
	       part_has_hash(fd, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr),
			     identity->segments_hash);
}

/* Fails unless the file is the binary, as far as its build ID or its headers tell. */
static bool open_file(struct qp_elf_file *file, const char *path,
		      const struct qp_identity *identity)
{
	*file = (struct qp_elf_file){ qp_open(path, O_RDONLY), .read = read_exactly,
				      .allocator = &allocator };
	if (file->fd >= 0 && qp_syscall(SYS_fstat, file->fd, &file->status) == 0 &&
	    S_ISREG(file->status.st_mode) && is_loaded_file(file->fd, identity))
		return true;
	qp_close(file->fd);
	return false;
}

/* /proc names the loader instead, if that was run by hand. */
static bool open_binary(struct qp_elf_file *file, const char *path,
			const struct qp_identity *identity)
{
	return (identity->is_program && open_file(file, "/proc/self/exe", identity)) ||
	       open_file(file, path, identity);
}

/* For a binary that has no build ID, and whose file cannot be read. */
static uint64_t key_from_memory(const struct qp_image *image, const char *name)
{
	uint64_t facts[3] = { qp_module_key(name, strlen(name)) };
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
			continue;
		facts[1] = qp_module_key((const void *)(image->link_map->l_addr + segment->p_vaddr),
					 QP_MIN(segment->p_filesz, QP_HEADERS_SIZE));
		facts[2] = qp_module_key(facts, sizeof(facts));
	}
	return qp_module_key(facts, sizeof(facts));
}

static void write_path(char *path, size_t room, const char *name)
{
	*(char *)mempcpy(path, name, strnlen(name, room - 1)) = '\0';
}

/* Now, since the program may change its folder. */
static void write_absolute_path(char *path, size_t room, const char *name)
{
	long length = *name == '/' ? 0 : qp_syscall(SYS_getcwd, path, room - 1);
	size_t used = length > 0 && *path == '/' ? (size_t)length : 0;
	if (used)
		path[used - 1] = '/';
	write_path(path + used, room - used, name);
}

static bool write_path_of_file(char *path, size_t room, int fd)
{
	if (!qp_path_of(fd, path, room))
		return false;
	size_t length = strlen(path), remark = strlen(DELETED);
	if (length > remark && strcmp(path + length - remark, DELETED) == 0)
		path[length - remark] = '\0';
	return true;
}

static void take_build_id(struct qp_identity *identity, struct qp_build_id id)
{
	size_t length = 2 * id.size < sizeof(identity->build_id) ? 2 * id.size : 0;
	for (size_t i = 0; i < length; i++)
		identity->build_id[i] = "0123456789abcdef"[id.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	identity->build_id[length] = '\0';
	*stpcpy(identity->description, identity->build_id) = ' ';
	identity->build_id_size = id.size;
	identity->build_id_offset = id.file_offset;
	identity->key = id.size ? qp_module_key(id.bytes, id.size) : 0;
}

const char *qp_identity_path(const struct qp_identity *identity)
{
	return identity->description + strlen(identity->build_id) + 1;
}

void qp_identity_init(struct qp_identity *identity, const struct qp_image *image,
		      bool is_instrumented, bool may_open)
{
	identity->is_program = qp_image_is_program(image);
	identity->segments_hash =
		qp_module_key(image->segments, image->segment_count * sizeof(Elf64_Phdr));
	take_build_id(identity, qp_image_build_id(image));
	/* The loader has no name for the program, which is always identified at start-up. */
	const char *name =
		identity->is_program ? (const char *)getauxval(AT_EXECFN) : image->link_map->l_name;
	char *path = (char *)qp_identity_path(identity);
	size_t room = (size_t)(identity->description + sizeof(identity->description) - path);

	/* The usual library of the system costs no system call. */
	may_open = may_open && qp_image_has_file(image) &&
		   (is_instrumented || identity->is_program || *name != '/' || !identity->key);
	struct qp_elf_file file;
	bool is_open = may_open && open_binary(&file, name, identity);
	if (!may_open)
		write_path(path, room, name);
	else if (!is_open || !write_path_of_file(path, room, file.fd))
		write_absolute_path(path, room, name);
	if (!identity->key && is_open)
		identity->key = qp_elf_file_content_key(&file);
	if (!identity->key)
		identity->key = key_from_memory(image, name);
	if (is_open)
		qp_close(file.fd);
}

/* A library that was loaded from a descriptor has only the loader's name for it. */
static bool open_again(struct qp_elf_file *file, const struct qp_module *module)
{
	const struct qp_identity *identity = &module->identity;
	return open_binary(file, qp_identity_path(identity), identity) ||
	       open_file(file, module->link_map->l_name, identity);
}

/* The usual library of the system costs no system call. */
static bool may_have_sites(const struct qp_image *image)
{
	const char *name = image->link_map->l_name;
	if (qp_image_is_program(image) || qp_dynamic_needs_this_library(image->link_map))
		return true;
	return qp_image_has_file(image) && image->link_map->l_ld != _DYNAMIC &&
	       strncmp(name, "/lib", strlen("/lib")) != 0 &&
	       strncmp(name, "/usr/lib", strlen("/usr/lib")) != 0;
}

void qp_module_read_sites(struct qp_module *module, const struct qp_image *image)
{
	struct qp_elf_file file;
	if (!may_have_sites(image) || !open_again(&file, module))
		return;
	struct qp_segments segments = { image->segments, image->segment_count, module->bias };
	QP_STORE(module->sites, qp_sites_create(image->link_map, segments, &file));
	module->is_instrumented |= module->sites != NULL;
	qp_close(file.fd);
}

void qp_module_keep_file(struct qp_module *module)
{
	struct rlimit limit;
	struct qp_elf_file file;
	if (module->identity.is_program || kept_files == MAX_KEPT_FILES ||
	    qp_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) != 0 ||
	    limit.rlim_cur < USUAL_FILE_LIMIT || !open_again(&file, module))
		return;
	module->kept_file = qp_descriptor_keep(file.fd);
	kept_files += module->kept_file.inode != 0;
}

void qp_module_close_file(struct qp_module *module)
{
	if (qp_descriptor_is_intact(&module->kept_file))
		qp_close(module->kept_file.fd);
	kept_files -= module->kept_file.inode != 0;
	module->kept_file.inode = 0;
}

void qp_module_read_names(struct qp_module *module)
{
	const struct qp_identity *identity = &module->identity;
	struct qp_elf_file file;
	if (module->has_names || !qp_module_drop_names(module) || !open_again(&file, module))
		return;
	if (identity->build_id_size || qp_elf_file_content_key(&file) == identity->key)
		QP_STORE(module->has_names, qp_elf_names_init(&module->names, &file));
	qp_close(file.fd);
}

/* This writes the flag and then reads the count, and a hook does the reverse, so one sees the
 * other. */
bool qp_module_drop_names(struct qp_module *module)
{
	__atomic_store_n(&module->has_names, false, __ATOMIC_SEQ_CST);
	if (module->names.memory && __atomic_load_n(&module->name_readers, __ATOMIC_SEQ_CST))
		return false;
	qp_elf_names_deinit(&module->names, &allocator);
	return true;
}

const struct qp_elf_names *qp_module_borrow_names(struct qp_module *module)
{
	QP_ADD(module->name_readers, 1);
	if (__atomic_load_n(&module->has_names, __ATOMIC_SEQ_CST))
		return &module->names;
	qp_module_return_names(module);
	return NULL;
}

void qp_module_return_names(struct qp_module *module)
{
	QP_ADD(module->name_readers, -1);
}
