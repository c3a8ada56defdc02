/* Typed loops over GLib's containers, and over lists that the linker gathers. */
#pragma once
#include <glib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations
/* QP_FOR_EACH(struct thing, thing, pointer_array). It ends at a NULL element. */
#define QP_FOR_EACH(type, item, array)                                                             \
	for (type * item, *item##_index = NULL;                                                    \
	     GPOINTER_TO_SIZE(item##_index) < (array)->len &&                                      \
	     (item = (array)->pdata[GPOINTER_TO_SIZE(item##_index)]);                              \
	     item##_index = GSIZE_TO_POINTER(GPOINTER_TO_SIZE(item##_index) + 1))

/* Adds a static object to a list, from the file that defines it. Link that file as an object. */
#define QP_REGISTER(list, object)                                                                  \
	static const void *const object##_entry __attribute__((used, section(#list))) = &(object)

/* Once in the file that walks the list. */
#define QP_DECLARE_REGISTRY(list)                                                                  \
	extern const void *const __start_##list[] __attribute__((visibility("hidden")));           \
	extern const void *const __stop_##list[] __attribute__((visibility("hidden")))

#define QP_FOR_EACH_REGISTERED(type, item, list)                                                   \
	for (const type *item, *const *item##_at = (const type *const *)__start_##list;            \
	     item##_at != (const type *const *)__stop_##list && (item = *item##_at); item##_at++)
// NOLINTEND(bugprone-macro-parentheses)
