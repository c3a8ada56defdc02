/*
 * Patches sites from inside the process. The pages stay executable throughout, and are writable
 * only meanwhile. Each round makes one write to every site that needs one, and a barrier follows.
 */
#include <errno.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "runtime/hooks/sites/segments.h"
#include "runtime/hooks/sites/sites.h"

struct job {
	const struct qp_site *first, *end;
	qp_site_chooser *choose;
	void *data;
	struct qp_range segment;
};

static bool next_write(const struct job *job, const struct qp_site *site,
		       struct qp_site_write *write)
{
	return qp_range_has(job->segment, site->address) &&
	       qp_site_next_write(site, job->choose(site, job->data),
				  (const uint8_t *)site->address, write);
}

static struct qp_range pages_to_write(const struct job *job)
{
	struct qp_range range = { UINTPTR_MAX, 0 };
	struct qp_site_write write;
	for (const struct qp_site *site = job->first; site < job->end; site++) {
		if (!next_write(job, site, &write))
			continue;
		range.begin = QP_MIN(range.begin, site->address);
		range.end = QP_MAX(range.end, site->address + site->size);
	}
	range.begin &= -(uintptr_t)getauxval(AT_PAGESZ);
	return range;
}

static void store(const struct qp_site *site, const struct qp_site_write *write)
{
	char *at = (char *)site->address + write->offset;
#if defined(__aarch64__)
	uint32_t word;
	memcpy(&word, write->bytes, sizeof(word));
	QP_STORE(*(uint32_t *)at, word);
#else
	for (size_t i = 0; i < write->size; i++)
		QP_STORE(at[i], (char)write->bytes[i]);
#endif
	__builtin___clear_cache(at, at + write->size);
}

/* Returns whether any site needs another. */
static bool make_round(const struct job *job)
{
	bool is_unfinished = false;
	struct qp_site_write write;
	for (const struct qp_site *site = job->first; site < job->end; site++) {
		if (!next_write(job, site, &write))
			continue;
		store(site, &write);
		is_unfinished = is_unfinished || next_write(job, site, &write);
	}
	return is_unfinished;
}

/* A process must register before its first barrier. */
static int serialize_cpus(void)
{
	if (qp_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) == 0)
		return 0;
	qp_syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
	return (int)qp_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}

/* The loader guards the code of a binary that is marked for branch target identification. */
static int guard_of(struct qp_segments segments)
{
#if defined(__aarch64__)
	for (size_t i = 0; i < segments.count && getauxval(AT_HWCAP2) & HWCAP2_BTI; i++) {
		if (segments.headers[i].p_type != PT_GNU_PROPERTY)
			continue;
		struct qp_range note = qp_segment_range(segments, &segments.headers[i]);
		/* Each property is a type, a size, and data that is padded to eight bytes. */
		for (const uint32_t *at = (const uint32_t *)note.begin + 4;
		     (uintptr_t)(at + 3) <= note.end; at += 2 + (at[1] + 7ULL) / 8 * 2)
			if (at[0] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
				return at[2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI ? PROT_BTI : 0;
	}
#endif
	(void)segments;
	return 0;
}

static int apply_in_segment(const struct job *job, int protection)
{
	struct qp_range pages = pages_to_write(job);
	if (!pages.end)
		return 0;
	/* The program's seccomp filter may kill it for asking. */
	if (qp_is_sandboxed())
		return -EPERM;
	size_t size = pages.end - pages.begin;
	int error = (int)qp_syscall(SYS_mprotect, pages.begin, size, protection | PROT_WRITE);
	for (int round = 0; !error && round < QP_SITE_MAX_WRITES && make_round(job); round++)
		error = serialize_cpus();
	qp_syscall(SYS_mprotect, pages.begin, size, protection);
	return error;
}

int qp_sites_apply(const struct qp_sites *sites, const struct qp_site *first, size_t count,
		   qp_site_chooser *choose, void *data)
{
	int error = sites->error;
	for (size_t i = 0; !error && i < sites->segments.count; i++) {
		const Elf64_Phdr *header = &sites->segments.headers[i];
		if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
			continue;
		struct job job = { first, first + count, choose, data,
				   qp_segment_range(sites->segments, header) };
		error = apply_in_segment(&job, PROT_READ | PROT_EXEC | guard_of(sites->segments) |
						       (header->p_flags & PF_W ? PROT_WRITE : 0));
	}
	return error;
}
