/*
 * Named blocks, tags, marks and counters for qprof. See qprof.h(3). Link with -lqprof, or define
 * QPROF_DISABLE to compile it all away.
 */
#ifndef QPROF_H
#define QPROF_H

#include <stdint.h>

#ifdef QPROF_DISABLE

/* The arguments are not evaluated, but count as used. */
#define qprof_block_begin(name) ((void)sizeof(*(const char *)(name)))
#define qprof_block_end() ((void)0)
#define qprof_mark(name) ((void)sizeof(*(const char *)(name)))
#define qprof_counter(name, value) ((void)sizeof(*(const char *)(name)), (void)sizeof(value))
#define qprof_tag_int(name, value) ((void)sizeof(*(const char *)(name)), (void)sizeof((value) + 0))
#define qprof_tag_text(name, value)                                                                \
	((void)sizeof(*(const char *)(name)), (void)sizeof(*(const char *)(value)))
#define qprof_thread_name(name) ((void)sizeof(*(const char *)(name)))
#define qprof_start() ((void)0)
#define qprof_stop() ((void)0)
#define QPROF_BLOCK(name) ((void)sizeof(*(const char *)(name)))
#define QPROF_FUNCTION() ((void)0)

#else

#ifdef __cplusplus
extern "C" {
#endif

/* Names are copied. All of these may be called from any thread and from signal handlers. */

/* A block is accounted like a call. It must end before the function that began it returns. */
void qprof_block_begin(const char *name);
void qprof_block_end(void);

/* For QPROF_BLOCK, whose end names its block: a coroutine's scopes do not end in order. */
unsigned qprof_scope_begin(const char *name, void *scope);
void qprof_scope_end(unsigned number);

/* A moment, and a value at a moment. */
void qprof_mark(const char *name);
void qprof_counter(const char *name, double value);

/* A value on the innermost open call or block, such as the id of its request. Text is copied. */
void qprof_tag_int(const char *name, int64_t value);
void qprof_tag_text(const char *name, const char *value);

/* Names the calling thread in the recording; the kernel's name for it stays. */
void qprof_thread_name(const char *name);

/* Resume and pause the recording of the whole process. */
void qprof_start(void);
void qprof_stop(void);

#ifdef __cplusplus
}
#endif

__attribute__((always_inline, no_instrument_function, unused)) static __inline__ void
qprof_scope_end_(const unsigned *scope)
{
	qprof_scope_end(*scope);
}

/* A tag's return address tells whose it is, so the call must not become a jump. */
__attribute__((always_inline, no_instrument_function, unused)) static __inline__ void
qprof_tag_int_(const char *name, int64_t value)
{
	qprof_tag_int(name, value);
	__asm__ __volatile__("");
}

__attribute__((always_inline, no_instrument_function, unused)) static __inline__ void
qprof_tag_text_(const char *name, const char *value)
{
	qprof_tag_text(name, value);
	__asm__ __volatile__("");
}

#define qprof_tag_int(name, value) qprof_tag_int_(name, value)
#define qprof_tag_text(name, value) qprof_tag_text_(name, value)

#define QPROF_PASTE_(left, right) left##right
#define QPROF_SCOPE_(number) QPROF_PASTE_(qprof_scope_, number)
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable */
#define QPROF_BLOCK_(name, scope)                                                                  \
	__attribute__((cleanup(qprof_scope_end_), unused)) unsigned scope =                        \
		qprof_scope_begin(name, &(scope))
/* NOLINTEND(bugprone-macro-parentheses) */

/* A block from here to the end of the enclosing scope. */
#define QPROF_BLOCK(name) QPROF_BLOCK_(name, QPROF_SCOPE_(__COUNTER__))

/* The same, named after the enclosing function. */
#ifdef __cplusplus
#define QPROF_FUNCTION() QPROF_BLOCK(__PRETTY_FUNCTION__)
#else
#define QPROF_FUNCTION() QPROF_BLOCK(__func__)
#endif

#endif
#endif
