/*
 * What the library needs of the files that it writes. No write here raises SIGXFSZ. A function
 * that returns an int gives an error as its number, negated.
 */
#pragma once
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "runtime/hooks/system/system.h"

struct qp_file_id {
	uint64_t device, inode;
};

static inline struct qp_file_id qp_file_id_of(const struct stat *status)
{
	return (struct qp_file_id){ status->st_dev, status->st_ino };
}

static inline bool qp_file_id_matches(struct qp_file_id id, const struct stat *status)
{
	return id.device == status->st_dev && id.inode == status->st_ino;
}

/* Set at start-up. Every block is a multiple of it, so that it can be mapped. */
extern size_t qp_io_page_size __attribute__((visibility("hidden")));

static inline uint64_t qp_io_whole_pages(uint64_t size)
{
	return (size + qp_io_page_size - 1) / qp_io_page_size * qp_io_page_size;
}

/*
 * A descriptor of the file `wanted`, and its status. If the program has closed the kept one, or
 * that is of another file, `path` is opened and kept in its place.
 */
int qp_io_borrow(struct qp_descriptor *kept, const char *path, struct qp_file_id wanted,
		 struct stat *status);
/* Closes it, unless the program has. */
void qp_io_drop(struct qp_descriptor *kept);

/* False unless `spare` more bytes would fit, the NUL among them. */
bool qp_io_make_absolute(char into[static PATH_MAX], const char *path, size_t spare);
/* Opens for reading and writing, and creates with these permissions if need be. */
int qp_io_create(const char *path, int flags, mode_t mode);
int qp_io_stat(const char *path, struct stat *status);
/* What the file does not have reads as zeroes. */
void qp_io_read(int fd, void *into, size_t size, uint64_t offset);
int qp_io_write(int fd, uint64_t offset, const void *bytes, size_t size);
int qp_io_write_parts(int fd, uint64_t offset, struct iovec head, struct iovec rest);
/* Gives the range its room on the disk: a write to a mapped hole kills if the disk is full. */
int qp_io_reserve(int fd, uint64_t offset, uint64_t size);
/* Takes `size` bytes at the shared `*end` and reserves them. Returns their offset, or an error. */
int64_t qp_io_extend(int fd, uint64_t *end, uint64_t size);

/* Never 0, and all but certain to differ from any other process's. */
uint64_t qp_io_new_id(void);
/* Writes 16 digits and a NUL, and returns where the NUL is. */
char *qp_io_put_hex(char *at, uint64_t number);
