#include "runtime/recorder/pattern_details.h"

#include "tracepoints/elf/debug_file.h"
#include "tracepoints/elf/demangle.h"
#include "tracepoints/symbols/name_tokens.h"
#include "tracepoints/symbols/qualified_name.h"

struct debug_info {
	uint64_t key;
	struct qp_binary *binary, *debug_file;
	struct qp_lines *lines;
};

static void open_debug_info(struct debug_info *info, const char *path)
{
	info->binary = qp_binary_open(path, NULL);
	if (!info->binary || qp_binary_recorded_key(info->binary) != info->key)
		return;
	info->lines = qp_lines_create(info->binary);
	if (info->lines)
		return;
	info->debug_file = qp_debug_file_of(info->binary, path);
	info->lines = info->debug_file ? qp_lines_create(info->debug_file) : NULL;
}

struct qp_lines *qp_borrow_lines_of(uint64_t key, const char *path)
{
	static GHashTable *by_key;
	if (!by_key)
		by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct debug_info *info = g_hash_table_lookup(by_key, &key);
	if (!info) {
		info = g_new(struct debug_info, 1);
		*info = (struct debug_info){ .key = key };
		open_debug_info(info, path);
		g_hash_table_add(by_key, info);
	}
	return info->lines;
}

enum detail {
	NO_DETAIL,
	ARGUMENTS,
	LINE,
	OFFSET
};

static enum detail detail_of(struct qp_token token)
{
	if (token.kind == QP_TOKEN_TEMPLATE || token.kind == QP_TOKEN_PARAMETERS ||
	    token.kind == QP_TOKEN_CONVERSION)
		return ARGUMENTS;
	if (token.kind != QP_TOKEN_MARK)
		return NO_DETAIL;
	g_autofree char *mark = g_strndup(token.at, (gsize)(token.end - token.at));
	if (g_regex_match_simple(":\\d+]$", mark, G_REGEX_RAW, 0))
		return LINE;
	return g_regex_match_simple("\\+0x[0-9a-f]+]$", mark, G_REGEX_RAW, 0) ? OFFSET : NO_DETAIL;
}

bool qp_patterns_have_details(struct qp_patterns patterns)
{
	const char *lists[] = { patterns.include, patterns.exclude, patterns.slower_than,
				patterns.keep };
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		struct qp_text list = qp_text_of(lists[i]);
		for (struct qp_token token = qp_token_at(list, list.at); token.kind;
		     token = qp_token_at(list, token.end))
			if (detail_of(token))
				return true;
	}
	return false;
}

static void warn_of_missing_line(const char *path)
{
	static bool has_warned;
	if (!has_warned)
		qp_warn("%s has no source lines here, so a pattern's [FILE:LINE] takes every "
			"function of that name in it. Build it with -g, or install its debug file.",
			path);
	has_warned = true;
}

static bool is_defined_at(struct qp_text mark, const struct qp_function_place *place)
{
	struct qp_source_line line = { 0 };
	if (place->definition) {
		line = *place->definition;
	} else {
		struct qp_lines *lines = qp_borrow_lines_of(place->key, place->path);
		if (!lines) {
			warn_of_missing_line(place->path);
			return true;
		}
		qp_lines_definition(lines, place->offset, &line);
	}
	g_autofree char *own = line.file ? qp_line_mark(line.file, line.line) : NULL;
	return own && qp_text_matches(mark, qp_text_of(own));
}

static bool lies_at(struct qp_text mark, const struct qp_function_place *place)
{
	g_autofree char *own = qp_binary_mark(place->path, place->offset);
	return qp_text_matches(mark, qp_text_of(own));
}

bool qp_pattern_details_match(struct qp_text pattern, const struct qp_named *named, void *place)
{
	g_autoptr(GString) unmarked = g_string_new(NULL);
	bool has_arguments = false;
	for (struct qp_token token = qp_token_at(pattern, pattern.at); token.kind;
	     token = qp_token_at(pattern, token.end)) {
		enum detail detail = detail_of(token);
		if ((detail == LINE && !is_defined_at(qp_token_text(token), place)) ||
		    (detail == OFFSET && !lies_at(qp_token_text(token), place)))
			return false;
		has_arguments |= detail == ARGUMENTS;
		if (token.kind != QP_TOKEN_MARK)
			g_string_append_len(unmarked, token.at, token.end - token.at);
	}
	if (!has_arguments)
		return true;
	g_autofree char *symbol = g_strndup(named->symbol.at, named->symbol.length);
	g_autofree char *name = qp_shown_name(symbol);
	struct qp_named whole = *named;
	whole.name = qp_text_of(name);
	whole.is_whole = true;
	return qp_name_matches(qp_text_of(unmarked->str), &whole);
}

bool qp_symbol_matches(struct qp_text pattern, const char *symbol, struct qp_function_place place)
{
	char name[QP_QUALIFIED_NAME_SIZE];
	struct qp_named named = qp_named_symbol(qp_text_of(symbol), name);
	named.path = qp_text_of(place.path);
	return qp_name_matches(pattern, &named) &&
	       qp_pattern_details_match(pattern, &named, &place);
}
