#include "runtime/hooks/names/eh_frame.h"

#include <string.h>

#include "runtime/hooks/names/modules.h"

/* DWARF's encodings of pointers. */
enum {
	UNSIGNED_4 = 0x03,
	SIGNED_4 = 0x0b,
	FROM_HEADER = 0x30,
	OMITTED = 0xff,
};

/* The section .eh_frame_hdr, as linkers write it. */
struct header {
	uint8_t version, start_encoding, count_encoding, table_encoding;
	int32_t start;
	uint32_t count;
	struct entry {
		int32_t function, description;
	} table[];
};

static const struct header *header_of(const struct qp_module *module)
{
	const struct header *header = module ? (const void *)module->eh_frame_header : NULL;
	bool is_usual = header && header->version == 1 && header->count_encoding == UNSIGNED_4 &&
			header->table_encoding == (FROM_HEADER | SIGNED_4);
	return is_usual ? header : NULL;
}

/* The last entry that begins at or before the address, or NULL. */
static const struct entry *find_entry(const struct header *header, uintptr_t address)
{
	intptr_t wanted = (intptr_t)(address - (uintptr_t)header);
	uint32_t low = 0;
	for (uint32_t high = header->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (header->table[middle].function <= wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &header->table[low - 1] : NULL;
}

static const uint8_t *find_description(const struct header *header, uintptr_t function)
{
	const struct entry *entry = find_entry(header, function);
	return entry && (uintptr_t)header + (uintptr_t)entry->function == function
		       ? (const uint8_t *)header + entry->description
		       : NULL;
}

uintptr_t qp_eh_frame_function_at(const struct qp_module *module, uintptr_t address)
{
	const struct header *header = header_of(module);
	const struct entry *entry = header ? find_entry(header, address) : NULL;
	if (!entry)
		return 0;
	/* The fourth word of a description is the size of its code, unless addresses take two. */
	int32_t size;
	memcpy(&size, (const uint8_t *)header + entry->description + 3 * sizeof(size),
	       sizeof(size));
	uintptr_t function = (uintptr_t)header + (uintptr_t)entry->function;
	return size > 0 && address - function < (uintptr_t)size ? function : 0;
}

bool qp_eh_frame_rule_at_call(uintptr_t return_address, struct qp_cfa_rule *rule)
{
	const struct qp_module *module = qp_modules_find(return_address);
	uintptr_t function = qp_eh_frame_function_at(module, return_address);
	/* A fiber's first function returns to the start of one, where no call was made. */
	return function && function < return_address &&
	       qp_cfa_rule_read(find_description(header_of(module), function),
				return_address - 1 - function, rule);
}

/*
 * The table of a function's landing pads, or NULL. Compilers give the frame description 4-byte
 * relative addresses, and the table's address as its only extra.
 */
static const uint8_t *find_landing_pads(const uint8_t *description)
{
	const uint8_t *extras = description + 4 * sizeof(int32_t);
	int32_t distance = 0;
	if (*extras == sizeof(distance))
		memcpy(&distance, extras + 1, sizeof(distance));
	if (!distance)
		return NULL;
	/* An address in a program that is not position-independent is absolute. */
	bool is_absolute = (uintptr_t)description <= INT32_MAX && distance > 0 &&
			   (uintptr_t)distance > (uintptr_t)description;
	return is_absolute ? (const uint8_t *)(uintptr_t)distance : extras + 1 + distance;
}

enum qp_handling qp_eh_frame_handling(uintptr_t function)
{
	const struct qp_module *module = qp_modules_find(function);
	const struct header *header = header_of(module);
	if (!header)
		return QP_MAY_CATCH;
	const uint8_t *description = find_description(header, function);
	const uint8_t *pads = description ? find_landing_pads(description) : NULL;
	if (!pads || !qp_range_has(module->range, (uintptr_t)pads))
		return pads ? QP_MAY_CATCH : QP_HANDLES_NOTHING;
	/* The table begins with the encodings of its base address and of its list of types. */
	return pads[0] != OMITTED || pads[1] != OMITTED ? QP_MAY_CATCH : QP_MAY_CLEAN_UP;
}
