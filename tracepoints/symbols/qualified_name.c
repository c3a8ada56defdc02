#include "tracepoints/symbols/qualified_name.h"

#include <stdbool.h>
#include <string.h>

struct part {
	const char *text;
	size_t length;
};

struct output {
	char *text;
	size_t length, size;
	struct part last;
};

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static void append(struct output *output, const char *text, size_t length)
{
	for (size_t i = 0; i < length && output->length + 1 < output->size; i++)
		output->text[output->length++] = text[i];
	output->text[output->length] = '\0';
}

static void add_part(struct output *output, const char *prefix, struct part part)
{
	append(output, "::", output->length ? 2 : 0);
	append(output, prefix, strlen(prefix));
	append(output, part.text, part.length);
	output->last = part;
}

static struct part whole(const char *text)
{
	return (struct part){ text, strlen(text) };
}

/* An identifier, after its length. */
static struct part take_identifier(const char **at)
{
	size_t length = 0;
	while (is_digit(**at))
		length = 10 * length + (size_t)(*(*at)++ - '0');
	struct part part = { *at, strnlen(*at, length) };
	*at += part.length;
	return part;
}

/* Up to the `E` that ends the list that begins here. */
static const char *skip_template_arguments(const char *at)
{
	int depth = 0;
	do {
		if (is_digit(*at)) {
			take_identifier(&at);
		} else if (at[0] == 'L' && at[1] >= 'a') {
			at = strchrnul(at, 'E');
			at += *at != '\0';
		} else if (*at == 'S' && at[1] >= 'a') {
			at += 2;
		} else if (*at == 'S' || *at == 'T' || *at == 'A') {
			at = strchrnul(at, '_');
		} else {
			depth += (strchr("INXJFL", *at) != NULL) - (*at == 'E');
			at += *at != '\0';
		}
	} while (depth > 0 && *at);
	return at;
}

/* Returns what follows the part, or NULL where the name ends or is not understood. */
static const char *read_part(const char *at, struct output *output)
{
	if (is_digit(*at)) {
		struct part part = take_identifier(&at);
		if (strncmp(part.text, "_GLOBAL__N", strlen("_GLOBAL__N")) != 0)
			add_part(output, "", part);
		return at;
	}
	if (*at == 'I')
		return skip_template_arguments(at);
	if (*at == 'L')
		return at + 1;
	if (*at == 'B') {
		at++;
		take_identifier(&at);
		return at;
	}
	if (*at == 'S' && at[1] >= 'a') {
		add_part(output, "", whole("std"));
		if (at[1] == 'a')
			add_part(output, "", whole("allocator"));
		return at + 2;
	}
	if ((*at == 'C' || *at == 'D') && is_digit(at[1]))
		add_part(output, *at == 'D' ? "~" : "", output->last);
	else if (*at >= 'a' && *at <= 'z')
		add_part(output, "", whole("operator"));
	return NULL;
}

void qp_qualified_name(const char *symbol, char *name, size_t size)
{
	struct output output = { name, .size = size };
	*name = '\0';
	if (strncmp(symbol, "_Z", 2) != 0)
		return;
	/* A lambda or a local class is named as a part of its function. */
	size_t local_levels = strspn(symbol + 2, "Z");
	const char *at = symbol + 2 + local_levels;
	if (*at == 'N') {
		for (at += 1 + strspn(at + 1, "rVKRO"); at;)
			at = read_part(at, &output);
	} else {
		while (at && (*at == 'L' || *at == 'S'))
			at = read_part(at, &output);
		if (at)
			read_part(at, &output);
	}
	if (local_levels)
		add_part(&output, "", whole("{local}"));
}
