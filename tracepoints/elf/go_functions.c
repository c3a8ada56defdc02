#include "tracepoints/elf/go_functions.h"

#include <string.h>

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

/* The last five count from the header. */
struct header {
	uint32_t magic;
	uint8_t padding[2], instruction_size, pointer_size;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, values, functions;
};

/* One for each function, and one more for the end of the last. */
struct row {
	uint32_t start;       /* from `text` */
	uint32_t description; /* from `functions` */
};

struct description {
	uint32_t start;
	uint32_t name; /* from `names` */
};

static bool copy_out(const char *bytes, size_t size, uint64_t at, void *value, size_t value_size)
{
	if (at > size || size - at < value_size)
		return false;
	memcpy(value, bytes + at, value_size);
	return true;
}

void qp_go_functions_add(struct qp_symbol_table *table, const void *bytes, size_t size,
			 uint64_t text)
{
	struct header header;
	if (!copy_out(bytes, size, 0, &header, sizeof(header)) || header.pointer_size != 8 ||
	    (header.magic != MAGIC_OF_1_18 && header.magic != MAGIC_OF_1_20))
		return;
	for (uint64_t i = 0; i < header.function_count; i++) {
		struct row rows[2];
		struct description description;
		if (!copy_out(bytes, size, header.functions + i * sizeof(*rows), rows,
			      sizeof(rows)) ||
		    rows[1].start <= rows[0].start ||
		    !copy_out(bytes, size, header.functions + rows->description, &description,
			      sizeof(description)))
			return;
		uint64_t name = header.names + description.name;
		if (name >= size || !memchr((const char *)bytes + name, '\0', size - name))
			return;
		qp_symbol_table_add(
			table, (struct qp_binary_symbol){
				       .name = (const char *)bytes + name,
				       .offset = (header.text ? header.text : text) + rows->start,
				       .size = rows[1].start - rows[0].start });
	}
}
