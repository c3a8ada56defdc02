#include "tracepoints/symbols/symbol_name.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

struct qp_text qp_text_of(const char *string)
{
	return (struct qp_text){ string, strlen(string) };
}

bool qp_text_equals(struct qp_text a, struct qp_text b)
{
	return a.length == b.length && memcmp(a.at, b.at, a.length) == 0;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool has_prefix(struct qp_text text, const char *prefix)
{
	size_t length = strlen(prefix);
	return text.length >= length && memcmp(text.at, prefix, length) == 0;
}

static bool cut_suffix(struct qp_text *text, const char *suffix)
{
	size_t length = strlen(suffix);
	if (text->length <= length || memcmp(text->at + text->length - length, suffix, length) != 0)
		return false;
	text->length -= length;
	return true;
}

struct qp_text qp_take_name(const char **names)
{
	const char *first = *names, *end = strchrnul(first, ' ');
	size_t gap = strlen(QP_NAME_SEPARATOR);
	while (*end && strncmp(end, QP_NAME_SEPARATOR, gap) != 0)
		end = strchrnul(end + 1, ' ');
	*names = *end ? end + gap : NULL;
	return (struct qp_text){ first, (size_t)(end - first) };
}

/* A dot alone proves nothing: Go and OpenMP put dots in the names of functions of their own. */
static bool names_a_clone(struct qp_text word)
{
	/* What GCC and LLVM call their copies, and then the targets of `target_clones`. */
	static const char *const words[] = {
		"constprop", "isra",   "part",   "cold",       "lto_priv", "localalias",
		"llvm",      "__uniq", "__part", "argelim",    "argprom",  "specialized",
		"default",   "ifunc",  "aes",    "bmi",        "bmi2",     "cmov",
		"f16c",      "fma",    "fma4",   "gfni",       "lzcnt",    "mmx",
		"pclmul",    "popcnt", "ssse3",  "vpclmulqdq", "xop",
	};
	static const char *const beginnings[] = { "arch_", "avx", "sse", "_M" };
	for (size_t i = 0; i < COUNT(words); i++)
		if (qp_text_equals(word, qp_text_of(words[i])))
			return true;
	for (size_t i = 0; i < COUNT(beginnings); i++)
		if (has_prefix(word, beginnings[i]))
			return true;
	return word.length && is_digit(*word.at);
}

struct qp_text qp_source_name(struct qp_text symbol)
{
	cut_suffix(&symbol, QP_FIRST_LEG_SUFFIX);
	const char *end = symbol.at + symbol.length;
	for (const char *dot = memchr(symbol.at, '.', symbol.length), *next; dot; dot = next) {
		next = memchr(dot + 1, '.', (size_t)(end - dot - 1));
		struct qp_text word = { dot + 1, (size_t)((next ? next : end) - dot - 1) };
		if (dot > symbol.at && names_a_clone(word))
			return (struct qp_text){ symbol.at, (size_t)(dot - symbol.at) };
	}
	return symbol;
}

/* GCC's parts take a pointer to a type named "SYMBOL.Frame", which is mangled after its length. */
static struct qp_text owner_of_frame(struct qp_text part)
{
	struct qp_text before = part;
	if (!cut_suffix(&before, ".Frame"))
		return part;
	for (size_t start = before.length - 1; start > 0; start--) {
		size_t digit = start, left = part.length - start;
		while (left && digit && part.at[digit - 1] == (char)('0' + left % 10)) {
			left /= 10;
			digit--;
		}
		if (!left && part.at[start] == '_')
			return (struct qp_text){ part.at + start, before.length - start };
	}
	return part;
}

static enum qp_coroutine_part cut_part_suffix(struct qp_text *symbol)
{
	if (cut_suffix(symbol, QP_FIRST_LEG_SUFFIX))
		return QP_COROUTINE_FIRST_LEG;
	if (cut_suffix(symbol, ".actor") || cut_suffix(symbol, ".resume"))
		return QP_COROUTINE_LEG;
	if (cut_suffix(symbol, ".destroy") || cut_suffix(symbol, ".cleanup"))
		return QP_COROUTINE_CLEANUP;
	return QP_NO_COROUTINE;
}

enum qp_coroutine_part qp_coroutine_part(struct qp_text symbol, struct qp_text *coroutine)
{
	if (!has_prefix(symbol, "_Z") || !memchr(symbol.at, '.', symbol.length))
		return QP_NO_COROUTINE;
	/* A clone may be split, and a part may be cloned, so the suffixes come in either order. */
	enum qp_coroutine_part part = cut_part_suffix(&symbol);
	symbol = qp_source_name(symbol);
	if (!part)
		part = cut_part_suffix(&symbol);
	if (part)
		*coroutine = owner_of_frame(symbol);
	return part;
}

const char *qp_coroutine_mark(enum qp_coroutine_part part)
{
	static const char marks[][24] = {
		[QP_COROUTINE_FIRST_LEG] = QP_COROUTINE_MARK "first leg]",
		[QP_COROUTINE_LEG] = QP_COROUTINE_MARK "leg]",
		[QP_COROUTINE_CLEANUP] = QP_COROUTINE_MARK "cleanup]",
	};
	return marks[part];
}
