/* Small things that every user of libbabeltrace2 needs. */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "common/error.h"

/* The installed ctf plugin's `fs` or `lttng-live`. */
const bt_component_class_source *qp_bt_find_ctf_source(const char *name, GError **error);

/* The root cause of this thread's babeltrace2 error, which is cleared. The caller frees it. */
char *qp_bt_take_error(void);

/* The parameters {"inputs": [paths...]}. The caller puts them. */
bt_value *qp_bt_inputs(const GPtrArray *paths);

/* NULL unless `map` is one, and has the key. */
static inline const bt_value *qp_bt_entry(const bt_value *map, const char *key)
{
	return map && bt_value_is_map(map) ? bt_value_map_borrow_entry_value_const(map, key) : NULL;
}

/* The string at a key, or "" if there is none. */
static inline const char *qp_bt_text(const bt_value *map, const char *key)
{
	const bt_value *value = qp_bt_entry(map, key);
	return value && bt_value_is_string(value) ? bt_value_string_get(value) : "";
}

/* NULL if the query fails. Takes the parameters. */
const bt_value *qp_bt_query(const bt_component_class_source *source, const char *object,
			    bt_value *parameters);
