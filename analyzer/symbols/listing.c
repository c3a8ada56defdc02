#include "analyzer/symbols/listing.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Takes a column of hexadecimal digits. It has several, unlike a type such as "b" or "D". */
static bool take_number(char **at, uint64_t *number)
{
	size_t digits = strspn(*at, "0123456789abcdefABCDEF");
	if (digits < 2 || digits > 16 || (*at)[digits] != ' ')
		return false;
	*number = g_ascii_strtoull(*at, NULL, 16);
	*at += digits + 1;
	return true;
}

/* ADDRESS [SIZE] TYPE NAME[<tab>FILE:LINE] */
static bool add_line(struct qp_symbol_table *table, char *line)
{
	struct qp_binary_symbol symbol = { 0 };
	if (!take_number(&line, &symbol.offset))
		return false;
	take_number(&line, &symbol.size);
	if (!line[0] || !strchr("TtWw", line[0]) || line[1] != ' ')
		return false;
	char *name = line + 2;
	name[strcspn(name, "\t")] = '\0';
	symbol.name = g_strchomp(name);
	/* On ARM, "$a", "$t" and "$x" mark the kind of code and name nothing. */
	if (!name[0] || name[0] == '$')
		return false;
	symbol.is_local = g_ascii_islower(line[0]);
	symbol.is_alias = g_ascii_toupper(line[0]) == 'W';
	qp_symbol_table_add(table, symbol);
	return true;
}

struct qp_symbol_table *qp_listing_parse(const char *text)
{
	if (g_str_has_prefix(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	struct qp_symbol_table *table = qp_symbol_table_create();
	g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
	bool any = false;
	for (char **line = lines; *line; line++)
		any |= add_line(table, *line);
	if (!any)
		g_clear_pointer(&table, qp_symbol_table_destroy);
	return table;
}

struct qp_symbol_table *qp_listing_read(const char *path, GError **error)
{
	g_autofree char *text = NULL;
	if (!g_file_get_contents(path, &text, NULL, error)) {
		g_prefix_error(error, "--symbols needs the output of `nm PROGRAM`: ");
		return NULL;
	}
	struct qp_symbol_table *table = qp_listing_parse(text);
	if (!table)
		qp_fail(error,
			"%s lists no function: --symbols needs the output of `nm PROGRAM`, "
			"made before the program is stripped",
			path);
	return table;
}
