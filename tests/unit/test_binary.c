#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib/gstdio.h>
#include <link.h>

#include "tracepoints/elf/symbol_table.h"

#define SELF "/proc/self/exe"

static int first_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
	(void)size;
	*(uint64_t *)bias = info->dlpi_addr;
	return 1;
}

static void finds_its_own_code(void **state)
{
	(void)state;
	uint64_t bias = 0, in_file;
	dl_iterate_phdr(first_bias, &bias);
	uint64_t offset = (uintptr_t)first_bias - bias;

	g_autoptr(qp_binary) binary = qp_binary_open(SELF, NULL);
	const struct qp_binary_symbol *symbol = qp_binary_function_at(binary, offset + 1);
	assert_string_equal(symbol->name, "first_bias");
	assert_int_equal(symbol->offset, offset);
	assert_null(qp_binary_function_at(binary, UINT64_MAX));

	g_autofree char *bytes = NULL;
	assert_true(g_file_get_contents(SELF, &bytes, NULL, NULL));
	assert_true(qp_binary_file_offset(binary, offset, &in_file));
	assert_memory_equal(bytes + in_file, (const void *)first_bias, symbol->size);

	assert_false(qp_binary_is_static(binary));
	assert_false(qp_binary_is_stripped(binary));
	assert_true(qp_binary_imports(binary, "g_file_get_contents"));
	assert_false(qp_binary_imports(binary, "main"));
}

static void chooses_the_familiar_alias(void **state)
{
	(void)state;
	struct qp_symbol_table *table = qp_symbol_table_create();
	qp_symbol_table_add(table,
			    (struct qp_binary_symbol){ "__nap", 0x10, 8, .is_local = false });
	qp_symbol_table_add(table,
			    (struct qp_binary_symbol){ "catnap", 0x10, 8, .is_local = false });
	qp_symbol_table_add(table, (struct qp_binary_symbol){ "doze", 0x10, 8, .is_local = true });
	qp_symbol_table_add(table,
			    (struct qp_binary_symbol){ "nap@@V2", 0x10, 0, .is_local = false });
	qp_symbol_table_add(table,
			    (struct qp_binary_symbol){ "sizeless", 0x20, 0, .is_local = false });
	assert_null(qp_symbol_table_at(table, 0x0f));
	assert_string_equal(qp_symbol_table_at(table, 0x17)->name, "nap");
	assert_null(qp_symbol_table_at(table, 0x18));
	assert_string_equal(qp_symbol_table_at(table, 0x20)->name, "sizeless");
	assert_null(qp_symbol_table_at(table, 0x21));
	qp_symbol_table_destroy(table);
}

static void check_order(struct qp_binary *binary)
{
	size_t count;
	const struct qp_binary_symbol *symbols = qp_binary_functions(binary, &count);
	for (size_t i = 1; i < count; i++)
		assert_true(symbols[i - 1].offset < symbols[i].offset);
}

/* The headers lie at the start of the file, and the tables at its end. */
static void survives_damage(void **state)
{
	(void)state;
	g_autofree char *original = NULL, *path = NULL;
	size_t size;
	assert_true(g_file_get_contents("/bin/sh", &original, &size, NULL));
	g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int opened = 0;
	for (int round = 0; round < 300; round++) {
		g_autofree char *bytes = g_memdup2(original, size);
		for (int i = 0; i < 20; i++) {
			size_t at = g_rand_int_range(random, 0, 2048);
			bytes[i % 2 ? at : size - 1 - at] = (char)g_rand_int(random);
		}
		size_t length = round % 10 ? size : g_rand_int(random) % size;
		assert_true(g_file_set_contents_full(path, bytes, (gssize)length,
						     G_FILE_SET_CONTENTS_NONE, 0600, NULL));
		g_autoptr(GError) error = NULL;
		g_autoptr(qp_binary) binary = qp_binary_open(path, &error);
		assert_true(!binary != !error);
		if (binary) {
			opened++;
			check_order(binary);
			qp_binary_is_static(binary);
			assert_false(qp_binary_imports(binary, "no such symbol"));
		}
	}
	g_unlink(path);
	assert_true(opened > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_its_own_code),
		cmocka_unit_test(chooses_the_familiar_alias),
		cmocka_unit_test(survives_damage),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
