/* The least that a timing hook can do: read the cycle counter and store it. */
#include <stdint.h>

enum {
	RING_SIZE = 4096
};

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
	volatile uint64_t cycles[RING_SIZE];
	uint64_t next;
} ring;

static inline void store_cycles(void)
{
	uint64_t cycles;
#ifdef __aarch64__
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
#else
	cycles = __builtin_ia32_rdtsc();
#endif
	ring.cycles[ring.next++ % RING_SIZE] = cycles;
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
	(void)function, (void)call_site;
	store_cycles();
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
	(void)function, (void)call_site;
	store_cycles();
}
