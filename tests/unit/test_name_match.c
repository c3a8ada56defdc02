#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/output/cut_name.h"
#include "analyzer/symbols/callee_name.h"
#include "analyzer/symbols/spelling.h"
#include "common/text.h"
#include "tracepoints/symbols/patterns.h"
#include "tracepoints/symbols/qualified_name.h"

#define FLUSH "_ZN4disk5CacheIidE5flushEb"

static bool is_included(const char *patterns, struct qp_pattern_input input)
{
	return !qp_patterns_apply((struct qp_patterns){ patterns, "", "", "" }, input, NULL)
			.is_hidden;
}

static bool matches_recording(const char *pattern, const char *symbol)
{
	return is_included(pattern, (struct qp_pattern_input){ .names = symbol });
}

static bool matches_reading(const char *pattern, const char *symbol)
{
	g_autofree char *name = qp_shown_name(symbol);
	struct qp_named named = { .symbol = qp_text_of(name),
				  .name = qp_text_of(name),
				  .is_whole = true };
	return qp_name_matches(qp_text_of(pattern), &named);
}

static void check_match(const char *pattern, const char *symbol, bool recording, bool reading)
{
	if (matches_recording(pattern, symbol) != recording ||
	    matches_reading(pattern, symbol) != reading)
		fail_msg("'%s' against %s", pattern, symbol);
}

static void recording_and_reading_agree(void **state)
{
	(void)state;
	static const struct {
		const char *pattern, *symbol;
		bool matches;
	} cases[] = {
		{ "flush", FLUSH, true },
		{ "Cache::flush", FLUSH, true },
		{ "::disk::Cache::flush", FLUSH, true },
		{ "Cache<int,double>::flush(bool)", FLUSH, true },
		{ "Cache<..., double>::flush", FLUSH, true },
		{ "~ Cache<…>::flush", FLUSH, true },
		{ "other | flush", FLUSH, true },
		{ "disk::*", FLUSH, true },
		{ "[e-g]l?sh", FLUSH, true },
		{ "[!f]lush", FLUSH, false },
		{ "::flush", FLUSH, false },
		{ "lush", FLUSH, false },
		{ "Cache", FLUSH, false },
		{ "disk::flush", FLUSH, false },
		{ "flush [block]", FLUSH, false },
		{ "V::operator*", "_ZN1VmlEi", true },
		{ "V::operator*", "_ZN1VplEi", false },
		{ "V::operator", "_ZN1VplEi", true },
		{ "operator new", "_ZN1VcvbEv", false },
		{ "operator bool", "_ZN1VcvbEv", true },
		{ "main::{lambda#2}", "_ZZ4mainENKUliE0_clEi", true },
		{ "main::{lambda#1}", "_ZZ4mainENKUliE0_clEi", false },
		{ "main::{lambda}", "_ZZ4mainENK3$_1clEi", true },
		{ "main", "_ZZ4mainENK3$_1clEi", false },
		{ "task", "_Z4taski.resume", true },
		{ "task [coroutine leg]", "_Z4taski.resume", true },
		{ "task [coroutine leg]", "_Z4taski.destroy", false },
		{ "parse", "parse.isra.0", true },
		{ "parse(", "parse", false },
		{ "parse", "JS:*parse /app.js:3:9", true },
		{ "parse", "LazyCompile:~parse /app.js:3", true },
		{ "parse", "JS:^parseAll /parse.js:3:9", false },
		{ "Shop.parse", "py::Shop.parse:/app.py", true },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		check_match(cases[i].pattern, cases[i].symbol, cases[i].matches, cases[i].matches);
}

static void the_hooks_alone_compare_no_arguments(void **state)
{
	(void)state;
	check_match("Cache<char, …>::flush", FLUSH, true, false);
	check_match("flush(bool*)", FLUSH, true, false);
}

static void commas_separate_patterns_but_not_names(void **state)
{
	(void)state;
	assert_true(matches_recording("a<1, 2>::b(int, int),flush", FLUSH));
	assert_false(matches_recording("a<1,flush,2>::b", FLUSH));
	assert_true(matches_recording("operator<,flush,operator>", FLUSH));
	assert_true(matches_recording("operator,flush", FLUSH));
	assert_false(matches_recording("V::operator,,x", "_ZN1VplEi"));
	assert_true(
		is_included("x,load a, b,y", (struct qp_pattern_input){ .label = "load a, b" }));
}

/* Each symbol with its short name among all of them. */
static const char *const symbols[][2] = {
	{ FLUSH, "disk::Cache<…, double>::flush" },
	{ "_ZN4disk5CacheIifE5flushEb", "disk::Cache<…, float>::flush" },
	{ "_ZN3net5CacheIidE5flushEb", "net::Cache<…>::flush" },
	{ "_ZN1a1b1C3runB5cxx11Ev", "C::run" },
	{ "_ZN12_GLOBAL__N_14idleEv", "idle" },
	{ "_Z5parseic", "parse(int, …)" },
	{ "_Z5parsedc", "parse(double, …)" },
	{ "_ZN1V4sizeEv", "V::size()" },
	{ "_ZNK1V4sizeEv", "V::size() const" },
	{ "_ZN1VltIiEEbT_", "V::operator< <…>" },
	{ "_ZN1VcmEi", "V::operator," },
	{ "_ZN1VD2Ev", "V::~V" },
	{ "_ZThn8_N1V4stopEv", "non-virtual thunk to V::stop" },
	{ "_ZNSo5flushEv", "ostream::flush" },
	{ "_ZN1WILN1n1EE12EE4showEv", "W<…>::show" },
	{ "_ZZN1n1S5startEiENKUliE0_clEi", "S::start::{lambda#2}" },
	{ "_ZZ4mainENK3$_0clEv", "main::{lambda#1}" },
	{ "_Z4callIZ4mainEUlvE_EvT_", "call<…>" },
	{ "_Z4taski.resume", "task [coroutine leg]" },
	{ "main.(*Server).run", "main.(*Server).run" },
	{ "poll", "poll" },
	{ "_Z4pollv", "poll()" },
};

static void every_printed_name_finds_its_function(void **state)
{
	(void)state;
	struct qp_short_names *names = qp_short_names_create();
	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
		g_autofree char *whole = qp_shown_name(symbols[i][0]);
		qp_short_names_add(names, whole);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
		g_autofree char *whole = qp_shown_name(symbols[i][0]);
		g_autofree char *shortened = qp_short_names_find(names, whole);
		assert_string_equal(shortened, symbols[i][1]);
		check_match(whole, symbols[i][0], true, true);
		for (unsigned room = 16; room < 40; room++) {
			g_autofree char *cut = qp_cut_name(shortened, room);
			assert_in_range(qp_text_width(cut), 1, room);
			check_match(cut, symbols[i][0], true, true);
		}
	}
	qp_short_names_destroy(names);
}

static void a_cut_name_keeps_the_functions_own(void **state)
{
	(void)state;
	static const char name[] = "Cache<map<int, char>, double>::flush_to_disk";
	static const char *const cuts[] = { "Cache<map<…>, double>::flush_to_disk",
					    "Cache<…>::flush_to_disk", "Ca…::flush_to_disk" };
	for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
		g_autofree char *cut = qp_cut_name(name, qp_text_width(cuts[i]));
		assert_string_equal(cut, cuts[i]);
	}
}

static void a_column_of_cut_names_tells_them_apart(void **state)
{
	(void)state;
	char *names[] = { (char *)"Camera::Camera::{lambda#1} [/front/left topic /image]",
			  (char *)"Camera::Camera::{lambda#1} [/front/right topic /image]",
			  (char *)"Camera::Camera::{lambda#1} [/rear/right topic /image]",
			  (char *)"Camera::Camera::{lambda#1} [/rear/right topic /image_raw]" };
	for (unsigned room = 10; room < 60; room++) {
		g_auto(GStrv) cuts = qp_cut_names(names, G_N_ELEMENTS(names), room);
		for (size_t i = 0; cuts[i]; i++) {
			assert_in_range(qp_text_width(cuts[i]), 1, room);
			assert_true(g_str_equal(cuts[i], names[i]) ||
				    qp_is_cut_from(cuts[i], names[i]));
			if (g_strv_contains((const char *const *)cuts + i + 1, cuts[i]))
				fail_msg("two names are '%s' in %u columns", cuts[i], room);
		}
	}
}

static void a_binder_is_named_for_its_callee(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "std::_Bind<void (A::*(A*))()>", "A::{method}()" },
		{ "std::_Bind<void (n::A<int, 2>::*(n::A<int, 2>*, std::_Placeholder<1>))(M) "
		  "const>",
		  "n::A<int, 2>::{method}(M) const" },
		{ "std::_Bind<void ((anonymous namespace)::A::*((anonymous namespace)::A*))()>",
		  "(anonymous namespace)::A::{method}()" },
		{ "std::_Bind<void (*(int))(int)>", "{function}(int)" },
		{ "std::_Bind<A::A(int)::{lambda(int)#1} (int)>", "A::A(int)::{lambda(int)#1}" },
		{ "std::_Bind_result<void, bool (A::*(A*))(int)>", "A::{method}(int)" },
		{ "std::_Bind_front<void (A::*)(int), A*>", "A::{method}(int)" },
		{ "std::__1::__bind<void (A::*)(int), A*, std::__1::placeholders::__ph<1> const&>",
		  "A::{method}(int)" },
		{ "std::_Bind<void (A::*(A*))()>::operator()()",
		  "std::_Bind<void (A::*(A*))()>::operator()()" },
		{ "std::_Bind<>", "std::_Bind<>" },
		{ "std::_Bind<", "std::_Bind<" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *callee = qp_callee_name(cases[i][0]);
		assert_string_equal(callee, cases[i][1]);
	}
}

/* A symbol may be damaged, and a pattern may be anything. */
static void any_text_is_survived(void **state)
{
	(void)state;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	static const char bytes[] = "<>()[]{},:* &EINSLZ_09";
	struct qp_short_names *names = qp_short_names_create();
	for (guint round = 0; round < 5000; round++) {
		g_autofree char *symbol = g_strdup(symbols[round % G_N_ELEMENTS(symbols)][0]);
		g_autofree char *name = qp_shown_name(symbol);
		for (int i = 0; i < 4; i++) {
			char *text = i % 2 ? name : symbol;
			text[g_rand_int_range(random, 0, (gint32)strlen(text))] =
				bytes[g_rand_int_range(random, 0, sizeof(bytes) - 1)];
		}
		matches_recording(name, symbol);
		qp_short_names_add(names, name);
		g_autofree char *cut = qp_cut_name(name, 1 + round % 20);
		assert_in_range(qp_text_width(cut), 1, 1 + round % 20);
	}
	g_free(qp_short_names_find(names, "f()"));
	qp_short_names_destroy(names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recording_and_reading_agree),
		cmocka_unit_test(the_hooks_alone_compare_no_arguments),
		cmocka_unit_test(commas_separate_patterns_but_not_names),
		cmocka_unit_test(every_printed_name_finds_its_function),
		cmocka_unit_test(a_cut_name_keeps_the_functions_own),
		cmocka_unit_test(a_column_of_cut_names_tells_them_apart),
		cmocka_unit_test(a_binder_is_named_for_its_callee),
		cmocka_unit_test(any_text_is_survived),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
