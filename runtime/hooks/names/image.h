/*
 * A loaded binary as its own headers in memory describe it. The caller must know that the binary
 * stays loaded meanwhile: its code is running, or the loader's lock is held.
 */
#pragma once
#include <link.h>

#include "runtime/hooks/system/system.h"

/* A binary whose program headers lie beyond so many bytes is not understood. */
#define QP_HEADERS_SIZE 4096

struct qp_image {
	const struct link_map *link_map;
	const Elf64_Phdr *segments;
	size_t segment_count;
};

struct qp_build_id {
	const uint8_t *bytes;
	size_t size, file_offset; /* a size of 0 if there is none */
};

/* Part of start-up. The rest may be called only after it. */
void qp_images_init(void);

/* For start-up or a load: before glibc 2.35 this asks the loader. */
bool qp_image_of(const struct link_map *link_map, struct qp_image *image);

/* Whether the next two can work, which they do from glibc 2.35 on. They take no lock. */
bool qp_images_can_be_found(void);
bool qp_image_at(uintptr_t address, struct qp_image *image);
/* NULL if no binary lies there. This reads nothing of the binary, which may be going away. */
const struct link_map *qp_link_map_at(uintptr_t address);
/* The same holds for this. Before glibc 2.35 it tells only whether anything is mapped there. */
bool qp_image_is_at(const struct link_map *link_map, uintptr_t begin);

/* From the start of its first segment to the end of its last. */
struct qp_range qp_image_range(const struct qp_image *image);
/* Empty if it has no segment of that type. */
struct qp_range qp_image_segment(const struct qp_image *image, Elf64_Word type);
struct qp_build_id qp_image_build_id(const struct qp_image *image);
/* Differs for another binary in the same place, unless that is a rebuild with no build ID. */
uint64_t qp_image_fingerprint(const struct qp_image *image);

bool qp_image_is_program(const struct qp_image *image);
/* The kernel's vDSO has a name and no file. */
bool qp_image_has_file(const struct qp_image *image);
