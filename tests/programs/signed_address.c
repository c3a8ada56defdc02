/* AArch64: signs a code address, and prints it plain, signed and masked as the unwinder does. */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/recorder/perf/registers.h"

#ifdef __aarch64__
int main(void)
{
	uint64_t plain = (uintptr_t)main;
	register uint64_t address __asm__("x17") = plain;
	register uint64_t salt __asm__("x16") = 0;
	for (; salt < 8 && address == plain; salt++)
		__asm__("hint #8" : "+r"(address) : "r"(salt)); /* PACIA1716 */
	uint64_t with_signature = address;
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", plain, with_signature,
	       QP_CODE_ADDRESS_MASK);
	return 0;
}
#endif
