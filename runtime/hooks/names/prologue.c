#include "runtime/hooks/names/prologue.h"

#include <string.h>

#include "runtime/hooks/names/modules.h"

#define PROLOGUE_SIZE 80
#define LEAST_PAGE_SIZE 4096
#define LARGEST_FRAME (1 << 26)

#if defined(__x86_64__)

/* `sub $SIZE, %rsp`, or `lea -SIZE(%rsp), %r11` before a loop that probes each page. */
static uintptr_t read_prologue(const uint8_t *at, const uint8_t *end)
{
	uintptr_t size = 0;
	for (int32_t operand; at + 8 <= end; at++) {
		if (memcmp(at, "\x48\x81\xec", 3) == 0) {
			memcpy(&operand, at + 3, sizeof(operand));
			size += operand;
		} else if (memcmp(at, "\x4c\x8d\x9c\x24", 4) == 0) {
			memcpy(&operand, at + 4, sizeof(operand));
			return size - operand;
		}
	}
	return size;
}

#else

/* `sub sp, sp, #SIZE, lsl 12`, or `mov xN, #SIZE` and then `sub sp, sp, xN`. */
static uintptr_t read_prologue(const uint8_t *at, const uint8_t *end)
{
	uintptr_t size = 0, moved = 0;
	for (uint32_t code; at + sizeof(code) <= end; at += sizeof(code)) {
		memcpy(&code, at, sizeof(code));
		if ((code & 0xffc003ff) == 0xd14003ff)
			size += (uintptr_t)(code >> 10 & 0xfff) << 12;
		else if ((code & 0xffe00000) == 0xd2800000)
			moved = code >> 5 & 0xffff;
		else if ((code & 0xffe0ffff) == 0xcb2063ff)
			size += moved;
	}
	return size;
}

#endif

uintptr_t qp_prologue_frame_size(uintptr_t function)
{
	if (!qp_modules_find(function))
		return 0;
	uintptr_t end = QP_MIN(function + PROLOGUE_SIZE, (function | (LEAST_PAGE_SIZE - 1)) + 1);
	uintptr_t size = read_prologue((const uint8_t *)function, (const uint8_t *)end);
	return size < LARGEST_FRAME ? size : 0;
}
