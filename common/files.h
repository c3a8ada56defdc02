/* Small jobs on files and descriptors. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define QP_KIB UINT64_C(1024)
#define QP_MIB (1024 * QP_KIB)

/* Follows no link. Sets errno. */
bool qp_remove_tree(const char *path);
/* As realpath(), but the end of the path need not exist. The caller frees it. */
char *qp_resolve_path(const char *path);
/* UINT64_MAX if the file system does not tell. */
uint64_t qp_free_bytes(const char *path);
/* Closes *fd unless it is -1, and makes it -1. */
void qp_close(int *fd);
/* Makes the descriptor refer to /dev/null. */
void qp_silence(int fd);
/* Goes on after partial writes. */
bool qp_write_text(int fd, const char *text);
