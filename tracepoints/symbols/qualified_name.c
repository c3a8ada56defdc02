/* The grammar is that of the Itanium C++ ABI, section 5.1. */
#include "tracepoints/symbols/qualified_name.h"

#include <stdint.h>
#include <string.h>

#include "tracepoints/symbols/name_tokens.h"

struct reader {
	struct qp_text symbol;
	const char *at;
	char *name;
	size_t length;
	struct qp_text class_name; /* the last identifier, which a constructor repeats */
};

/* NUL past the end. */
static char peek(const struct reader *reader, size_t ahead)
{
	size_t index = (size_t)(reader->at - reader->symbol.at) + ahead;
	return *(index < reader->symbol.length ? reader->symbol.at + index : "");
}

static void skip(struct reader *reader, size_t count)
{
	while (count-- && peek(reader, 0))
		reader->at++;
}

static bool take(struct reader *reader, const char *text)
{
	bool has_it = qp_name_has_at(reader->symbol, reader->at, text);
	reader->at += has_it ? strlen(text) : 0;
	return has_it;
}

static bool take_one_of(struct reader *reader, const char *letters)
{
	bool has_one = peek(reader, 0) && strchr(letters, peek(reader, 0));
	reader->at += has_one;
	return has_one;
}

static void skip_past(struct reader *reader, char last)
{
	while (peek(reader, 0) && *reader->at++ != last)
		continue;
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static bool is_lower(char byte)
{
	return byte >= 'a' && byte <= 'z';
}

static size_t take_number(struct reader *reader)
{
	size_t number = 0;
	while (is_digit(peek(reader, 0)))
		number = 10 * number + (size_t)(*reader->at++ - '0');
	return number;
}

/* An identifier, after its length. */
static struct qp_text take_identifier(struct reader *reader)
{
	size_t length = take_number(reader);
	const char *at = reader->at;
	skip(reader, length);
	return (struct qp_text){ at, (size_t)(reader->at - at) };
}

static void append(struct reader *reader, struct qp_text text)
{
	for (size_t i = 0; i < text.length && reader->length + 1 < QP_QUALIFIED_NAME_SIZE; i++)
		reader->name[reader->length++] = text.at[i];
	reader->name[reader->length] = '\0';
}

static void begin_part(struct reader *reader, const char *text)
{
	bool is_first = !reader->length || reader->name[reader->length - 1] == ' ';
	append(reader, qp_text_of(is_first ? "" : "::"));
	append(reader, qp_text_of(text));
}

/* What an `E` ends. */
enum list_kind {
	TYPES,
	EXPRESSIONS,
	SCOPES,     /* expressions, within the scopes of Clang's "std::is_same<T, U>::value" */
	ENUMERATOR, /* its type; a number and another `E` follow */
	SIGNATURE,  /* of a lambda; its number and `_` follow */
};

/* The open lists. Of more than fit here, the outermost are forgotten. */
struct lists {
	size_t depth;
	uint8_t kinds[64];
};

static uint8_t *innermost(struct lists *lists)
{
	return &lists->kinds[lists->depth % sizeof(lists->kinds)];
}

static void open_list(struct lists *lists, enum list_kind kind)
{
	lists->depth++;
	*innermost(lists) = kind;
}

static void close_list(struct reader *reader, struct lists *lists)
{
	enum list_kind kind = *innermost(lists);
	if (kind == SCOPES && is_digit(peek(reader, 0))) {
		*innermost(lists) = EXPRESSIONS;
		return;
	}
	if (kind == ENUMERATOR || kind == SIGNATURE)
		skip_past(reader, kind == ENUMERATOR ? 'E' : '_');
	lists->depth--;
}

static void skip_operator(struct reader *reader, struct lists *lists)
{
	if (take(reader, "cl") || take(reader, "il") || take(reader, "tl") || take(reader, "sP"))
		open_list(lists, EXPRESSIONS);
	else if (take(reader, "sr"))
		*innermost(lists) = is_digit(peek(reader, 0)) ? SCOPES : *innermost(lists);
	else if (take(reader, "fp") || take(reader, "fL"))
		skip_past(reader, '_');
	else
		skip(reader, is_lower(peek(reader, 1)) || peek(reader, 1) == 'Z' ? 2 : 1);
}

/* After an `L`: a function, a value, or the mark of a static function's name. */
static void skip_literal(struct reader *reader, struct lists *lists, char before)
{
	if (take(reader, "_Z")) {
		open_list(lists, TYPES);
	} else if (take(reader, "N")) {
		open_list(lists, ENUMERATOR);
	} else if (is_digit(peek(reader, 0))) {
		take_identifier(reader);
		const char *value = reader->at;
		take(reader, "n");
		take_number(reader);
		if (before == 'Z' || reader->at == value || !take(reader, "E"))
			reader->at = value;
	} else {
		if (take(reader, "S"))
			is_lower(peek(reader, 0)) ? skip(reader, 1) : skip_past(reader, '_');
		skip_past(reader, 'E');
	}
}

static void skip_item(struct reader *reader, struct lists *lists)
{
	char before = reader->at[-1], byte = peek(reader, 0);
	if (is_digit(byte)) {
		take_identifier(reader);
	} else if (take(reader, "E")) {
		close_list(reader, lists);
	} else if (take(reader, "X") || take(reader, "DT") || take(reader, "Dt") ||
		   take(reader, "DO")) {
		open_list(lists, EXPRESSIONS);
	} else if (take_one_of(reader, "INJFZ")) {
		open_list(lists, TYPES);
	} else if (take(reader, "Ul")) {
		open_list(lists, SIGNATURE);
	} else if (take(reader, "L")) {
		skip_literal(reader, lists, before);
	} else if (take(reader, "Dv") || take(reader, "DF") || take(reader, "Ut") ||
		   (!is_lower(peek(reader, 1)) && take_one_of(reader, "STA"))) {
		skip_past(reader, '_');
	} else if (take(reader, "_")) {
		/* What tells two local classes of one name apart. */
		skip(reader, is_digit(peek(reader, 0)) && !is_lower(peek(reader, 1)));
	} else if (is_lower(byte) &&
		   (*innermost(lists) == EXPRESSIONS || *innermost(lists) == SCOPES)) {
		skip_operator(reader, lists);
	} else {
		skip(reader,
		     byte == 'S' || byte == 'D' || (byte == 'C' && is_digit(peek(reader, 1))) ? 2
											      : 1);
	}
}

/* Passes the `E` that ends the list which has just begun. */
static void skip_list(struct reader *reader)
{
	for (struct lists lists = { .depth = 1 }; lists.depth && peek(reader, 0);)
		skip_item(reader, &lists);
}

static void read_identifier(struct reader *reader)
{
	struct qp_text word = take_identifier(reader);
	bool is_rust_hash = word.length == 17 && *word.at == 'h' && peek(reader, 0) == 'E' &&
			    strspn(word.at + 1, "0123456789abcdef") == 16;
	if (is_rust_hash || qp_name_has_at(word, word.at, "_GLOBAL__N"))
		return;
	begin_part(reader, "");
	append(reader, word);
	reader->class_name = word;
}

/* "_" is the first, and "0_" the second. */
static void read_ordinal(struct reader *reader)
{
	char digits[24], *at = digits + sizeof(digits);
	size_t number = is_digit(peek(reader, 0)) ? take_number(reader) + 2 : 1;
	take(reader, "_");
	*--at = '}';
	for (; number; number /= 10)
		*--at = (char)('0' + number % 10);
	append(reader, (struct qp_text){ at, (size_t)(digits + sizeof(digits) - at) });
}

static void read_abbreviation(struct reader *reader)
{
	static const struct {
		char code[2], name[13], class_name[15];
	} known[] = {
		{ "a", "allocator", "allocator" },   { "b", "basic_string", "basic_string" },
		{ "s", "string", "basic_string" },   { "i", "istream", "basic_istream" },
		{ "o", "ostream", "basic_ostream" }, { "d", "iostream", "basic_iostream" },
	};
	begin_part(reader, "std");
	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++) {
		if (take(reader, known[i].code)) {
			bool is_structor = peek(reader, 0) == 'C' || peek(reader, 0) == 'D';
			begin_part(reader, is_structor ? known[i].class_name : known[i].name);
			reader->class_name = qp_text_of(known[i].class_name);
			return;
		}
	}
	take(reader, "t");
}

static void read_operator(struct reader *reader)
{
	/* Each code with its sign. */
	static const char signs[] =
		"nw new;na new[];dl delete;da delete[];aw co_await;ps+;ng-;ad&;de*;co~;pl+;mi-;ml*;"
		"dv/;rm%;an&;or|;eo^;aS=;pL+=;mI-=;mL*=;dV/=;rM%=;aN&=;oR|=;eO^=;ls<<;rs>>;lS<<=;"
		"rS>>=;eq==;ne!=;lt<;gt>;le<=;ge>=;ss<=>;nt!;aa&&;oo||;pp++;mm--;cm,;pm->*;pt->;"
		"cl();ix[];";
	struct qp_text sign = qp_text_of(" " QP_ELLIPSIS); /* a conversion or a literal */
	for (const char *at = signs, *end; *at; at = end + 1) {
		end = strchrnul(at, ';');
		if (at[0] == peek(reader, 0) && at[1] == peek(reader, 1))
			sign = (struct qp_text){ at + 2, (size_t)(end - at - 2) };
	}
	begin_part(reader, "operator");
	append(reader, sign);
	skip(reader, 2);
}

/* The demangler names an inherited constructor for the class that it comes from. */
static void read_base_class(struct reader *reader)
{
	bool is_nested = take(reader, "N");
	take(reader, "St");
	do {
		if (is_digit(peek(reader, 0)))
			reader->class_name = take_identifier(reader);
		else if (take(reader, "I"))
			skip_list(reader);
		else if (take(reader, "S"))
			skip_past(reader, '_');
		else
			return;
	} while (is_nested && !take(reader, "E"));
}

static void read_structor(struct reader *reader)
{
	bool is_inherited = peek(reader, 1) == 'I';
	begin_part(reader, peek(reader, 0) == 'D' ? "~" : "");
	skip(reader, 2 + is_inherited);
	if (is_inherited)
		read_base_class(reader);
	append(reader, reader->class_name);
}

/* Returns whether the part was a function's own name, so that no other can follow. */
static bool read_part(struct reader *reader)
{
	char byte = peek(reader, 0);
	if (is_digit(byte)) {
		read_identifier(reader);
	} else if (take(reader, "Ul")) {
		skip_list(reader);
		begin_part(reader, "{lambda#");
		read_ordinal(reader);
	} else if (take(reader, "Ut")) {
		begin_part(reader, "{unnamed type#");
		read_ordinal(reader);
	} else if (take(reader, "I")) {
		skip_list(reader);
	} else if (take(reader, "B")) {
		take_identifier(reader);
	} else if (is_lower(peek(reader, 1)) && take(reader, "S")) {
		read_abbreviation(reader);
	} else if (take(reader, "S")) {
		skip_past(reader, '_');
	} else if (!take_one_of(reader, "LM")) {
		if (byte == 'C' || byte == 'D')
			read_structor(reader);
		else if (is_lower(byte))
			read_operator(reader);
		return true;
	}
	return false;
}

/* Returns whether it has left a nested name open. */
static bool read_name(struct reader *reader)
{
	if (take(reader, "N")) {
		while (take_one_of(reader, "rVKRO"))
			continue;
		while (!read_part(reader))
			continue;
		return true;
	}
	while (peek(reader, 0) == 'L' || peek(reader, 0) == 'S')
		read_part(reader);
	read_part(reader);
	return false;
}

/* Of a function that the compiler made for another. */
static void read_purpose(struct reader *reader)
{
	static const struct {
		char code[4], offsets, words[28];
	} known[] = {
		{ "Th", 1, "non-virtual thunk to " },
		{ "Tv", 2, "virtual thunk to " },
		{ "Tch", 2, "covariant return thunk to " },
		{ "Tcv", 3, "covariant return thunk to " },
		{ "TH", 0, "TLS init function for " },
		{ "TW", 0, "TLS wrapper function for " },
		{ "GTt", 0, "transaction clone for " },
	};
	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++) {
		if (take(reader, known[i].code)) {
			for (int offset = 0; offset < known[i].offsets; offset++)
				skip_past(reader, '_');
			append(reader, qp_text_of(known[i].words));
			return;
		}
	}
}

void qp_qualified_name(struct qp_text symbol, char name[static QP_QUALIFIED_NAME_SIZE])
{
	enum qp_coroutine_part part = qp_coroutine_part(symbol, &symbol);
	struct reader reader = { symbol, symbol.at, .name = name };
	*name = '\0';
	if (!take(&reader, "_Z"))
		return;
	read_purpose(&reader);
	/* A lambda or a local class is named as a part of its function. */
	size_t local_levels = 0;
	while (take(&reader, "Z"))
		local_levels++;
	for (bool is_open = read_name(&reader); local_levels--; is_open = read_name(&reader)) {
		if (is_open)
			skip_list(&reader);
		skip_list(&reader);
	}
	append(&reader, qp_text_of(qp_coroutine_mark(part)));
}
