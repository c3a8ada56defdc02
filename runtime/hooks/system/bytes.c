/*
 * The string functions that hooks use, or that the compiler calls for them. These copies are
 * hidden, so they take the place of libc's within this library only: a program may replace libc's
 * with instrumented ones, and a sanitizer always does.
 */
#include <stddef.h>
#include <stdint.h>

#define EACH_BYTE UINT64_C(0x0101010101010101)

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	size_t done = 0;
	for (; done + sizeof(unaligned_word) <= size; done += sizeof(unaligned_word))
		*(unaligned_word *)((char *)to + done) =
			*(const unaligned_word *)((const char *)from + done);
	for (; done < size; done++)
		((char *)to)[done] = ((const char *)from)[done];
	return to;
}

void *mempcpy(void *restrict to, const void *restrict from, size_t size)
{
	return (char *)memcpy(to, from, size) + size;
}

void *memmove(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t at = to < from ? i : size - 1 - i;
		((char *)to)[at] = ((const char *)from)[at];
	}
	return to;
}

void *memset(void *memory, int byte, size_t size)
{
	size_t done = 0;
	for (; done + sizeof(unaligned_word) <= size; done += sizeof(unaligned_word))
		*(unaligned_word *)((char *)memory + done) = UINT64_MAX / 0xff * (uint8_t)byte;
	for (; done < size; done++)
		((char *)memory)[done] = (char)byte;
	return memory;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const unsigned char *a = left, *b = right;
	for (size_t i = 0; i < size; i++)
		if (a[i] != b[i])
			return a[i] - b[i];
	return 0;
}

void *memchr(const void *memory, int byte, size_t size)
{
	for (const char *at = memory; size; size--, at++)
		if (*at == (char)byte)
			return (void *)at;
	return NULL;
}

void *memrchr(const void *memory, int byte, size_t size)
{
	while (size--)
		if (((const char *)memory)[size] == (char)byte)
			return (char *)memory + size;
	return NULL;
}

size_t strnlen(const char *text, size_t most)
{
	size_t length = 0;
	while (length < most && text[length])
		length++;
	return length;
}

size_t strlen(const char *text)
{
	return strnlen(text, SIZE_MAX);
}

char *stpcpy(char *restrict to, const char *restrict from)
{
	return (char *)mempcpy(to, from, strlen(from) + 1) - 1;
}

char *strcpy(char *restrict to, const char *restrict from)
{
	return memcpy(to, from, strlen(from) + 1);
}

int strncmp(const char *left, const char *right, size_t most)
{
	for (; most; most--, left++, right++)
		if (*left != *right || !*left)
			return (unsigned char)*left - (unsigned char)*right;
	return 0;
}

int strcmp(const char *left, const char *right)
{
	return strncmp(left, right, SIZE_MAX);
}

static uint64_t has_zero_byte(uint64_t word)
{
	return (word - EACH_BYTE) & ~word & EACH_BYTE << 7;
}

/* It goes through every symbol at start-up. An aligned word never crosses into another page. */
char *strchrnul(const char *text, int character)
{
	for (; (uintptr_t)text % sizeof(unaligned_word); text++)
		if (!*text || *text == (char)character)
			return (char *)text;
	for (const unaligned_word *word = (const void *)text;
	     !(has_zero_byte(*word) | has_zero_byte(*word ^ EACH_BYTE * (unsigned char)character));
	     word++)
		text += sizeof(*word);
	while (*text && *text != (char)character)
		text++;
	return (char *)text;
}

char *strchr(const char *text, int character)
{
	char *found = strchrnul(text, character);
	return *found == (char)character ? found : NULL;
}

char *strrchr(const char *text, int character)
{
	return memrchr(text, character, strlen(text) + 1);
}

size_t strspn(const char *text, const char *accepted)
{
	size_t length = 0;
	while (text[length] && strchr(accepted, text[length]))
		length++;
	return length;
}

char *strstr(const char *text, const char *part)
{
	for (size_t length = strlen(part); strncmp(text, part, length) != 0; text++)
		if (!*text)
			return NULL;
	return (char *)text;
}
