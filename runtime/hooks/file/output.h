/*
 * The QPROF_FILE itself. It is written and never mapped, so the user may empty, cut, rename or
 * delete it at any time. The next writer to notice begins it again, with the names and processes
 * that the spool has.
 *
 * A block keeps its place in the file, so writing it twice does no harm. Functions that return an
 * int give an error as its number, negated: -EAGAIN if it will pass, and -EEXIST if the file now
 * holds something else. Signals must be blocked.
 */
#pragma once
#include "runtime/hooks/file/spool.h"

/* The absolute path. */
extern char qp_output_path[PATH_MAX] __attribute__((visibility("hidden")));

/* Makes the empty or finished file at `fd` the output of a new spool. */
int qp_output_begin(int fd, const struct qp_file_header *header);
/* Makes it the output of an abandoned spool. */
void qp_output_resume(int fd, struct qp_file_header header);
/* With the spool's exclusive lock: adds all that the spool holds, and marks the file as whole. */
int qp_output_finish(void);
void qp_output_close(void);
/* Opens the file now, if the program has closed it. */
void qp_output_reopen(void);

/* Reserves a place for a new chunk, which comes after the block of its process. */
int qp_output_place_chunk(struct qp_chunk *chunk, struct qp_file_process *process);
/* Its first `written` bytes were written before, and have not changed. */
int qp_output_write_chunk(struct qp_chunk *chunk, uint32_t written);
/* Also brings the count of lost events up to date. */
int qp_output_write_process(struct qp_file_process *process);
