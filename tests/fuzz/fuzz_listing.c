/* Any text as an `nm` listing: every symbol that comes out must be found again. */
#include <stdlib.h>

#include "analyzer/symbols/listing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	struct qp_symbol_table *table = qp_listing_parse(text);
	if (!table)
		return 0;
	size_t count;
	const struct qp_binary_symbol *symbols = qp_symbol_table_all(table, &count);
	for (size_t i = 0; i < count; i++)
		if (qp_symbol_table_at(table, symbols[i].offset) != &symbols[i])
			abort();
	qp_symbol_table_destroy(table);
	return 0;
}
