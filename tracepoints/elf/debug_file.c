#include "tracepoints/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "common/loops.h"

#define DEBUG_ROOT "/usr/lib/debug"

bool qp_is_build_id(const char *text)
{
	return text && strlen(text) > 2 && text[strspn(text, "0123456789abcdef")] == '\0';
}

static void add_build_id_places(GPtrArray *places, const char *root, const char *id)
{
	if (!qp_is_build_id(id))
		return;
	g_autofree char *relative = g_strdup_printf(".build-id/%.2s/%s.debug", id, id + 2);
	g_ptr_array_add(places, g_build_filename(root, DEBUG_ROOT, relative, NULL));
	g_ptr_array_add(places, g_build_filename(root, relative, NULL));
}

/* Where gdb looks, and at the top of the sysroot. */
static void add_debug_link_places(GPtrArray *places, const char *root, const char *binary,
				  const char *link)
{
	if (!binary || !link)
		return;
	g_autofree char *folder = g_path_get_dirname(binary);
	g_autofree char *name = g_path_get_basename(link);
	g_ptr_array_add(places, g_build_filename(root, folder, name, NULL));
	g_ptr_array_add(places, g_build_filename(root, folder, ".debug", name, NULL));
	g_ptr_array_add(places, g_build_filename(root, DEBUG_ROOT, folder, name, NULL));
	g_ptr_array_add(places, g_build_filename(root, name, NULL));
}

static bool has_crc(const char *path, uint32_t crc)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
	return file && crc32_z(0, (const unsigned char *)g_mapped_file_get_contents(file),
			       g_mapped_file_get_length(file)) == crc;
}

struct qp_binary *qp_debug_file_open(const struct qp_debug_request *request,
				     const char *const *roots)
{
	const char *id = request->build_id;
	/* A recording need not hold the link, and this is what it is nearly always called. */
	g_autofree char *usual =
		id && request->path ? g_strconcat(request->path, ".debug", NULL) : NULL;
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	for (const char *const *root = roots; *root; root++) {
		add_build_id_places(places, *root, id);
		add_debug_link_places(places, *root, request->path,
				      request->link ? request->link : usual);
	}
	QP_FOR_EACH(char, place, places) {
		g_autoptr(qp_binary) debug = qp_binary_open(place, NULL);
		if (debug && !qp_binary_is_stripped(debug) &&
		    (id ? g_strcmp0(id, qp_binary_build_id(debug)) == 0
			: has_crc(place, request->link_crc)))
			return g_steal_pointer(&debug);
	}
	return NULL;
}

struct qp_binary *qp_debug_file_of(const struct qp_binary *binary, const char *path)
{
	struct qp_debug_request request = { .path = path, .build_id = qp_binary_build_id(binary) };
	request.link = dwelf_elf_gnu_debuglink(qp_binary_borrow_elf(binary), &request.link_crc);
	return qp_debug_file_open(&request, (const char *[]){ "/", NULL });
}
