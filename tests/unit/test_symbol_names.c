#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/symbols/spelling.h"
#include "tracepoints/elf/symbol_table.h"
#include "tracepoints/packed/format.h"
#include "tracepoints/symbols/patterns.h"
#include "tracepoints/symbols/symbol_name.h"

static void finds_the_source_name(void **state)
{
	(void)state;
	static const char *const pairs[][2] = {
		{ "parse.constprop.0.isra.0", "parse" },
		{ "parse.part.0.cold", "parse" },
		{ "parse.lto_priv.12", "parse" },
		{ "_Z5parsev.llvm.8213", "_Z5parsev" },
		{ "parse.arch_x86_64_v3", "parse" },
		{ "parse.sse4.2.0", "parse" },
		{ "main._omp_fn.0", "main._omp_fn" },
		{ "main.parse", "main.parse" },
		{ "runtime.partition", "runtime.partition" },
		{ ".cold", ".cold" },
		{ "parse.", "parse." },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
		assert_true(qp_text_equals(qp_source_name(qp_text_of(pairs[i][0])),
					   qp_text_of(pairs[i][1])));
}

/* The symbols, with spaces between them, lie at one address. A leading '~' makes one weak. */
static void check_shown(const char *symbols, const char *expected)
{
	struct qp_symbol_table *table = qp_symbol_table_create();
	g_auto(GStrv) names = g_strsplit(symbols, " ", -1);
	for (char **name = names; *name; name++)
		qp_symbol_table_add(table, (struct qp_binary_symbol){ *name + (**name == '~'), 16,
								      .is_alias = **name == '~' });
	g_autofree char *shown = qp_shown_name(qp_symbol_table_at(table, 16)->names);
	assert_string_equal(shown, expected);
	qp_symbol_table_destroy(table);
}

static void tells_aliases_from_folded_functions(void **state)
{
	(void)state;
	check_shown("open close open", "close | open");
	check_shown("f1 f10", "f1 | f10");
	check_shown("free __libc_free cfree@GLIBC_2.2.5", "free");
	check_shown("_IO_puts ~puts", "puts");
	check_shown("parse parse.localalias", "parse");
	check_shown("_ZN1AC2Ev _ZN1AC1Ev _ZN1AC5Ev", "A::A()");
	check_shown("~_ZN1AD2Ev ~_ZN1BD1Ev ~_ZN1AD1Ev ~_ZN1BD2Ev", "A::~A() | B::~B()");
	check_shown("_ZN1A5getC1Ev _ZN1A5getC2Ev", "A::getC1() | A::getC2()");
}

static void a_long_list_is_cut_for_the_record_and_whole_for_patterns(void **state)
{
	(void)state;
	struct qp_symbol_table *table = qp_symbol_table_create();
	for (int i = 0; i < 2000; i++) {
		g_autofree char *name = g_strdup_printf("empty_%04d", i * 7 % 2000);
		qp_symbol_table_add(table, (struct qp_binary_symbol){ name, 16, .size = 1 });
	}
	const struct qp_binary_symbol *symbol = qp_symbol_table_at(table, 16);
	const char *recorded = qp_recordable_names(symbol);
	assert_in_range(strlen(recorded), QP_PACKED_MAX_TEXT - 20, QP_PACKED_MAX_TEXT - 1);
	assert_true(g_str_has_prefix(recorded, "empty_0000 | empty_0001 | "));
	assert_true(g_str_has_suffix(recorded, " | ..."));
	struct qp_patterns patterns = { "empty_1999", "", "empty_0005=70,empty_1500=30", "" };
	struct qp_verdict verdict = qp_patterns_apply(
		patterns, (struct qp_pattern_input){ .names = symbol->names }, NULL);
	assert_false(verdict.is_hidden);
	assert_int_equal(verdict.slow_ns, 30);
	qp_symbol_table_destroy(table);
}

static void marks_the_parts_of_a_coroutine(void **state)
{
	(void)state;
	static const char *const legs[] = { "_Z4taskPZ4taskiE14_Z4taski.Frame.actor",
					    "_Z4taskP14_Z4taski.Frame.actor.cold",
					    "_Z4taski.resume", "_Z4taski.llvm.12.resume" };
	for (size_t i = 0; i < G_N_ELEMENTS(legs); i++) {
		struct qp_symbol_table *table = qp_symbol_table_create();
		qp_symbol_table_add(table, (struct qp_binary_symbol){ legs[i], 32, .size = 1 });
		qp_symbol_table_add(table, (struct qp_binary_symbol){ "_Z4taski", 16, .size = 1 });
		g_autofree char *first = qp_shown_name(qp_symbol_table_at(table, 16)->names);
		g_autofree char *later = qp_shown_name(qp_symbol_table_at(table, 32)->names);
		assert_string_equal(first, "task(int) [coroutine first leg]");
		assert_string_equal(later, "task(int) [coroutine leg]");
		qp_symbol_table_destroy(table);
	}
}

static GByteArray *content;

static bool read_content(int fd, void *bytes, size_t size, uint64_t offset)
{
	(void)fd;
	if (offset > content->len || size > content->len - offset)
		return false;
	memcpy(bytes, content->data + offset, size);
	return true;
}

static struct qp_elf_file file_of_content(void)
{
	return (struct qp_elf_file){ .status.st_size = content->len,
				     .read = read_content,
				     .allocator = &qp_heap };
}

static void read_self(void)
{
	char *bytes;
	gsize size;
	assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
	content = g_byte_array_new_take((guint8 *)bytes, size);
}

static void reads_what_libelf_reads(void **state)
{
	(void)state;
	g_autoptr(qp_binary) binary = qp_binary_open("/proc/self/exe", NULL);
	struct qp_elf_file file = qp_binary_borrow_file(binary);
	struct qp_elf_names names;
	assert_true(qp_elf_names_init(&names, &file));
	size_t count;
	const struct qp_binary_symbol *symbols = qp_binary_functions(binary, &count);
	assert_true(count > 10);
	for (size_t i = 0; i < count; i++)
		assert_string_equal(qp_elf_names_find(&names, symbols[i].offset)->names,
				    symbols[i].names);
	qp_elf_names_deinit(&names, &qp_heap);
}

/* The header lies at the start of the file, and the tables at its end. */
static void survives_damage(void **state)
{
	(void)state;
	read_self();
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int read = 0;
	for (int round = 0; round < 3000; round++) {
		guint at = g_rand_int_range(random, 0, round % 20 ? 4096 : 64);
		guint8 *byte = content->data + (round % 20 ? content->len - 1 - at : at);
		guint8 original = *byte;
		*byte = (guint8)g_rand_int(random);
		struct qp_elf_file file = file_of_content();
		struct qp_elf_names names;
		read += qp_elf_names_init(&names, &file);
		for (size_t i = 1; i < names.functions.count; i++)
			assert_true(names.functions.symbols[i - 1].offset <
				    names.functions.symbols[i].offset);
		qp_elf_names_deinit(&names, &qp_heap);
		*byte = original;
	}
	assert_in_range(read, 2000, 2999);
	g_byte_array_unref(content);
}

static void a_small_files_key_depends_on_every_byte(void **state)
{
	(void)state;
	content = g_byte_array_new_take(g_malloc0(20001), 20001);
	struct qp_elf_file file = file_of_content();
	uint64_t key = qp_elf_file_content_key(&file);
	for (guint at = 0; at < content->len; at += 100) {
		content->data[at] = 1;
		assert_int_not_equal(qp_elf_file_content_key(&file), key);
		content->data[at] = 0;
	}
	file.status.st_mtime++;
	assert_int_equal(qp_elf_file_content_key(&file), key);
	g_byte_array_unref(content);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_the_source_name),
		cmocka_unit_test(tells_aliases_from_folded_functions),
		cmocka_unit_test(a_long_list_is_cut_for_the_record_and_whole_for_patterns),
		cmocka_unit_test(marks_the_parts_of_a_coroutine),
		cmocka_unit_test(reads_what_libelf_reads),
		cmocka_unit_test(survives_damage),
		cmocka_unit_test(a_small_files_key_depends_on_every_byte),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
