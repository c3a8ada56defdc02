#include "analyzer/input/address_map.h"

#include <string.h>

#include "common/loops.h"
#include "tracepoints/module_key.h"

struct process {
	uint64_t pid_ns;
	int32_t pid;
	GArray *mappings;
};

struct qp_address_map {
	struct qp_functions *functions;
	GHashTable *processes; /* a set */
	GHashTable *unplaced;  /* function with no module to the process that first called it */
};

static guint hash_process(gconstpointer key)
{
	const struct process *process = key;
	return (guint)process->pid_ns * 31 + (guint)process->pid;
}

static gboolean is_same_process(gconstpointer left, gconstpointer right)
{
	const struct process *a = left;
	const struct process *b = right;
	return a->pid == b->pid && a->pid_ns == b->pid_ns;
}

static void clear_mapping(gpointer data)
{
	struct qp_mapping *mapping = data;
	g_free(mapping->path);
	g_free(mapping->build_id);
	g_free(mapping->debug_link);
}

static void destroy_process(gpointer data)
{
	struct process *process = data;
	g_array_unref(process->mappings);
	g_free(process);
}

struct qp_address_map *qp_address_map_create(struct qp_functions *functions)
{
	struct qp_address_map *map = g_new(struct qp_address_map, 1);
	map->functions = functions;
	map->processes =
		g_hash_table_new_full(hash_process, is_same_process, destroy_process, NULL);
	map->unplaced = g_hash_table_new(NULL, NULL);
	return map;
}

void qp_address_map_destroy(struct qp_address_map *map)
{
	g_hash_table_destroy(map->unplaced);
	g_hash_table_destroy(map->processes);
	g_free(map);
}

static struct process *process_of(struct qp_address_map *map, const struct qp_thread_id *id)
{
	struct process wanted = { id->pid_ns, id->pid, NULL };
	struct process *process = g_hash_table_lookup(map->processes, &wanted);
	if (!process) {
		process = g_memdup2(&wanted, sizeof(wanted));
		process->mappings = g_array_new(FALSE, FALSE, sizeof(struct qp_mapping));
		g_array_set_clear_func(process->mappings, clear_mapping);
		g_hash_table_add(map->processes, process);
	}
	return process;
}

/* The mappings are in order and do not overlap. */
static guint first_ending_after(const GArray *mappings, uint64_t address)
{
	guint low = 0;
	for (guint high = mappings->len; low < high;) {
		guint middle = low + (high - low) / 2;
		const struct qp_mapping *mapping =
			&g_array_index(mappings, struct qp_mapping, middle);
		if (mapping->begin + mapping->size > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static guint remove_range(GArray *mappings, uint64_t begin, uint64_t size)
{
	guint index = first_ending_after(mappings, begin);
	while (index < mappings->len &&
	       g_array_index(mappings, struct qp_mapping, index).begin < begin + size)
		g_array_remove_index(mappings, index);
	return index;
}

void qp_address_map_add(struct qp_address_map *map, const struct qp_thread_id *process,
			const struct qp_mapping *mapping)
{
	if (mapping->begin + mapping->size <= mapping->begin)
		return;
	struct qp_mapping copy = *mapping;
	copy.path = g_strdup(mapping->path);
	copy.build_id = g_strdup(mapping->build_id);
	copy.debug_link = g_strdup(mapping->debug_link);
	GArray *mappings = process_of(map, process)->mappings;
	guint index = remove_range(mappings, copy.begin, copy.size);
	g_array_insert_val(mappings, index, copy);
}

void qp_address_map_remove(struct qp_address_map *map, const struct qp_thread_id *process,
			   uint64_t address)
{
	remove_range(process_of(map, process)->mappings, address, 1);
}

static struct qp_mapping *find_in(const struct process *process, uint64_t address)
{
	guint index = first_ending_after(process->mappings, address);
	if (index == process->mappings->len)
		return NULL;
	struct qp_mapping *mapping = &g_array_index(process->mappings, struct qp_mapping, index);
	return mapping->begin <= address ? mapping : NULL;
}

struct qp_mapping *qp_address_map_find(struct qp_address_map *map,
				       const struct qp_thread_id *process, uint64_t address)
{
	return find_in(process_of(map, process), address);
}

static uint64_t key_of(const struct qp_mapping *mapping)
{
	const char *hex = mapping->build_id;
	if (!hex || !*hex)
		return qp_module_key(mapping->path, mapping->path ? strlen(mapping->path) : 0);
	size_t size = strlen(hex) / 2;
	g_autofree uint8_t *bytes = g_malloc(size + 1);
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(g_ascii_xdigit_value(hex[2 * i]) * 16 +
				     g_ascii_xdigit_value(hex[2 * i + 1]));
	return qp_module_key(bytes, size);
}

/* Made at the first call, since the build ID follows the mapping in an event of its own. */
static struct qp_module *module_of(struct qp_address_map *map, struct qp_mapping *mapping)
{
	if (mapping->module)
		return mapping->module;
	struct qp_module *module = qp_functions_module(map->functions, key_of(mapping));
	qp_module_describe(module, mapping->path, mapping->build_id);
	if (!module->debug_link) {
		module->debug_link = g_strdup(mapping->debug_link);
		module->debug_link_crc = mapping->debug_link_crc;
	}
	mapping->module = module;
	return module;
}

struct qp_function *qp_address_map_function(struct qp_address_map *map,
					    const struct qp_thread_id *process, uint64_t address)
{
	struct process *owner = process_of(map, process);
	struct qp_mapping *mapping = find_in(owner, address);
	if (mapping)
		return qp_functions_code(map->functions, module_of(map, mapping),
					 address - mapping->bias, address);
	struct qp_function *function = qp_functions_code(map->functions, NULL, address, address);
	if (!g_hash_table_contains(map->unplaced, function))
		g_hash_table_insert(map->unplaced, function, owner);
	return function;
}

void qp_address_map_finish(struct qp_address_map *map)
{
	QP_FOR_EACH(struct qp_function, function, qp_functions_all(map->functions)) {
		const struct process *owner = g_hash_table_lookup(map->unplaced, function);
		struct qp_mapping *mapping = owner ? find_in(owner, function->address) : NULL;
		if (mapping)
			qp_functions_place(map->functions, function, module_of(map, mapping),
					   function->address - mapping->bias);
	}
	g_hash_table_remove_all(map->unplaced);
}
