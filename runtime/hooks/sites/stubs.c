#include "runtime/hooks/sites/stubs.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/hooks/sites/tail_sleds.h"
#include "runtime/hooks/system/cpu.h"

/* The mapping begins with the way to each trampoline, in this much room. */
#define GATE_SIZE 16
#define FIRST_STEP ((uintptr_t)1 << 20)

/* Each kind of site has one, and tail sleds have the last. */
#define TAIL_GATE ((size_t)QP_SITE_JUMP_OR_CALL + 1)
#define GATE_COUNT (TAIL_GATE + 1)

static qp_trampoline *trampolines[GATE_COUNT];

void qp_sites_set_trampolines(qp_trampoline *entry, qp_trampoline *plain_return,
			      qp_trampoline *tail_call, qp_trampoline *jump_or_call,
			      qp_trampoline *tail_sled)
{
	trampolines[QP_SITE_ENTRY] = entry;
	trampolines[QP_SITE_RETURN] = plain_return;
	trampolines[QP_SITE_TAIL_CALL] = tail_call;
	trampolines[QP_SITE_JUMP_OR_CALL] = jump_or_call;
	trampolines[TAIL_GATE] = tail_sled;
}

#if defined(__x86_64__)

#define REACH ((uintptr_t)INT32_MAX)
#define STUB_SIZE 16
#define TAIL_STUB_SIZE 48

/* No other stub leads back to its site, so a function's sites of one kind can share one. */
static size_t new_stub_size(const struct qp_site *site, bool is_first)
{
	if (qp_site_is_tail_sled(site))
		return TAIL_STUB_SIZE;
	bool is_shared =
		!is_first && site->function == site[-1].function && site->kind == site[-1].kind;
	return is_shared ? 0 : STUB_SIZE;
}

static void write_gate(uint8_t *gate, qp_trampoline *trampoline)
{
	memcpy(gate, &trampoline, sizeof(trampoline));
}

/* The target may lie in the red zone, which the frame overwrites, so it goes to `onward` first. */
static size_t write_target_copy(uint8_t *stub, const struct qp_site *site)
{
	static const uint8_t pop_to_onward[] = { 0x8f, 0x44, 0x24, 0xe0 };
	size_t size = qp_site_write_target_push(site, (const uint8_t *)site->address, stub);
	if (!size)
		return 0;
	memcpy(stub + size, pop_to_onward, sizeof(pop_to_onward));
	return size + sizeof(pop_to_onward);
}

/* It makes a struct qp_tail_frame. A conditional jump is gone past, since its flags are lost. */
static void write_tail_stub(uint8_t *stub, const struct qp_site *site, const uint8_t *gate)
{
	static const uint8_t keep_onward[] = { 0x48, 0x83, 0xec, 0x08, 0x66, 0x90 };
	uintptr_t target = qp_site_tail_target(site, (const uint8_t *)site->address);
	size_t copy_size = write_target_copy(stub, site);
	stub += copy_size;
	struct __attribute__((packed)) {
		uint8_t push_rbp, copy_rsp_to_rbp[3], push_size[2];
		uint8_t push_function[6], push_onward[6], jump_through[2];
		int32_t gate;
		uintptr_t function, onward;
	} code = {
		0x55,
		{ 0x48, 0x89, 0xe5 },
		{ 0x6a, site->kind == QP_SITE_JUMP_OR_CALL ? 0 : 0xff },
		{ 0xff, 0x35, 12 },
		{ 0xff, 0x35, 14 },
		{ 0xff, 0x25 },
		(int32_t)(gate - (stub + 24)),
		site->function,
		target ? target : site->address + site->size,
	};
	if (copy_size)
		memcpy(code.push_onward, keep_onward, sizeof(keep_onward));
	memcpy(stub, &code, sizeof(code) - (copy_size ? sizeof(code.onward) : 0));
}

static void write_stub(uint8_t *stub, const struct qp_site *site, const uint8_t *gate)
{
	struct __attribute__((packed)) {
		uint8_t push_rdi, lea_rdi[3];
		int32_t function;
		uint8_t jump_through[2];
		int32_t gate;
		uint8_t traps[2];
	} code = {
		0x57,
		{ 0x48, 0x8d, 0x3d },
		(int32_t)(site->function - (uintptr_t)(stub + 8)),
		{ 0xff, 0x25 },
		(int32_t)(gate - (stub + 14)),
		{ 0xcc, 0xcc },
	};
	memcpy(stub, &code, sizeof(code));
}

#elif defined(__aarch64__)

#define REACH ((uintptr_t)127 << 20)
#define STUB_SIZE 24
#define TAIL_STUB_SIZE 40

static size_t new_stub_size(const struct qp_site *site, bool is_first)
{
	(void)is_first;
	return qp_site_is_tail_sled(site) ? TAIL_STUB_SIZE : STUB_SIZE;
}

static void write_gate(uint8_t *gate, qp_trampoline *trampoline)
{
	struct {
		uint32_t load_x16, branch_to_x16;
		qp_trampoline *trampoline;
	} code = { 0x58000050, 0xd61f0200, trampoline };
	memcpy(gate, &code, sizeof(code));
}

static uint32_t branch(uint32_t opcode, const uint8_t *from, uintptr_t to)
{
	return opcode | ((uint32_t)(to - (uintptr_t)from) >> 2 & 0x03ffffff);
}

/* It begins a struct qp_tail_frame, and the trampoline reads the rest from here. */
static void write_tail_stub(uint8_t *stub, const struct qp_site *site, const uint8_t *gate)
{
	struct {
		uint32_t push_x29_x30, copy_sp_to_x29, push_x16, call_gate;
		uint32_t pop_x16, pop_x29_x30, go_onward;
		int32_t size;
		uint64_t function;
	} code = {
		0xa9bf7bfd,
		0x910003fd,
		0xf81e0ff0,
		branch(0x94000000, stub + 12, (uintptr_t)gate),
		0xf84207f0,
		0xa8c17bfd,
		branch(0x14000000, stub + 24, site->address + site->size),
		site->kind == QP_SITE_JUMP_OR_CALL ? 0 : -1,
		site->function,
	};
	memcpy(stub, &code, sizeof(code));
}

static void write_stub(uint8_t *stub, const struct qp_site *site, const uint8_t *gate)
{
	struct {
		uint32_t push_x16_x30, call_gate, pop_x16_x30, go_back;
		uint64_t function;
	} code = {
		0xa9bf7bf0,     branch(0x94000000, stub + 4, (uintptr_t)gate),
		0xa8c17bf0,     branch(0x14000000, stub + 12, site->address + site->size),
		site->function,
	};
	memcpy(stub, &code, sizeof(code));
}

#endif

static struct qp_range code_range(const struct qp_sites *sites)
{
	struct qp_range range = { UINTPTR_MAX, 0 };
	for (const struct qp_site *site = sites->sites; site < sites->sites + sites->count;
	     site++) {
		range.begin = QP_MIN(range.begin, QP_MIN(site->address, site->function));
		range.end = QP_MAX(range.end, QP_MAX(site->address, site->function));
	}
	range.end += QP_SITE_MAX_SIZE;
	return range;
}

static uint8_t *map_in_reach(uintptr_t hint, size_t size, struct qp_range code)
{
	long mapped = qp_syscall(SYS_mmap, hint & -(uintptr_t)QP_MAX_PAGE_SIZE, size,
				 PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapped < 0)
		return NULL;
	uintptr_t begin = (uintptr_t)mapped;
	if (QP_MAX(begin + size, code.end) - QP_MIN(begin, code.begin) < REACH)
		return (uint8_t *)begin;
	qp_unmap((const void *)begin, size);
	return NULL;
}

/* Above a program lies its heap, so that side comes last, and from its far end. */
static uint8_t *map_near(size_t size, struct qp_range code)
{
	uint8_t *memory = NULL;
	for (uintptr_t gap = FIRST_STEP; !memory && gap < REACH && gap + size < code.begin;
	     gap *= 2)
		memory = map_in_reach(code.begin - gap - size, size, code);
	for (uintptr_t gap = FIRST_STEP; !memory && gap < REACH; gap *= 2)
		memory = map_in_reach(code.begin + REACH - gap - size, size, code);
	return memory;
}

int qp_stubs_create(struct qp_sites *sites)
{
	qp_trampolines_init();
	size_t size = GATE_COUNT * GATE_SIZE;
	for (size_t i = 0; i < sites->count; i++)
		size += new_stub_size(&sites->sites[i], !i);
	uint8_t *memory = map_near(size, code_range(sites));
	if (!memory)
		return -ENOMEM;

	for (size_t kind = 0; kind < GATE_COUNT; kind++)
		write_gate(memory + kind * GATE_SIZE, trampolines[kind]);
	uint8_t *next = memory + GATE_COUNT * GATE_SIZE, *stub = next;
	for (size_t i = 0; i < sites->count; i++) {
		struct qp_site *site = &sites->sites[i];
		size_t new_size = new_stub_size(site, !i);
		stub = new_size ? next : stub;
		next += new_size;
		if (qp_site_is_tail_sled(site))
			write_tail_stub(stub, site, memory + TAIL_GATE * GATE_SIZE);
		else if (new_size)
			write_stub(stub, site, memory + site->kind * GATE_SIZE);
		site->stub = (int32_t)((uintptr_t)stub - site->address);
	}
	__builtin___clear_cache((char *)memory, (char *)next);
	int error = (int)qp_syscall(SYS_mprotect, memory, size, PROT_READ | PROT_EXEC);
	if (error)
		qp_unmap(memory, size);
	else
		sites->stubs = (struct qp_range){ (uintptr_t)memory, (uintptr_t)next };
	return error;
}
