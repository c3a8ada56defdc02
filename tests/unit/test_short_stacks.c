/* The stacks of a table, shortened. */
#include "analyzer/output/short_stacks.h"
#include "tests/unit/model_script.h"

/* Each stack is its names with spaces between. `expected` has a line for each. */
static void check(const char *const *rows, unsigned room, const char *expected)
{
	struct qp_functions *functions = qp_functions_create();
	struct qp_stacks *all = qp_stacks_create();
	struct qp_symbolizer *symbolizer = qp_symbolizer_create(NULL, NULL, NULL);
	g_autoptr(qp_short_stacks) stacks = qp_short_stacks_create(symbolizer);
	g_autoptr(GPtrArray) listed = g_ptr_array_new();
	for (; *rows; rows++) {
		g_auto(GStrv) names = g_strsplit(*rows, " ", -1);
		const struct qp_stack *stack = NULL;
		for (char **name = names; *name; name++)
			stack = qp_stacks_extend(all, stack, qp_functions_label(functions, *name));
		qp_short_stacks_add(stacks, stack);
		g_ptr_array_add(listed, (gpointer)stack);
	}
	g_autoptr(GString) lines = g_string_new(NULL);
	for (guint i = 0; i < listed->len; i++) {
		g_autofree char *text = qp_short_stack_text(stacks, listed->pdata[i], room);
		g_string_append_printf(lines, "%s%s", i ? "\n" : "", text);
	}
	assert_string_equal(lines->str, expected);
	qp_symbolizer_destroy(symbolizer);
	qp_stacks_destroy(all);
	qp_functions_destroy(functions);
}

#define ROWS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void start_up_code_goes(void **state G_GNUC_UNUSED)
{
	check(ROWS("_start __libc_start_main main run", "clone3 start_thread worker", "_start"), 0,
	      "main > run\nworker\n_start");
}

static void shared_callers_go(void **state G_GNUC_UNUSED)
{
	check(ROWS("main loop serve read", "main loop serve parse lex", "worker loop take"), 0,
	      "… > read\n… > parse > lex\nworker > loop > take");
	check(ROWS("main loop serve", "main loop serve parse"), 0, "… > serve\n… > serve > parse");
	check(ROWS("main loop serve", "main loop serve"), 0,
	      "main > loop > serve\nmain > loop > serve");
}

static void what_tells_rows_apart_stays(void **state G_GNUC_UNUSED)
{
	check(ROWS("main a get b c d write", "main a put b c d write", "main e f g h i sleep"), 20,
	      "… > get > … > write\n… > put > … > write\n… > h > i > sleep");
	check(ROWS("left loop take lock", "left loop take wait", "right loop take lock"), 0,
	      "left > … > lock\n… > wait\nright > loop > take > lock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(start_up_code_goes),
		cmocka_unit_test(shared_callers_go),
		cmocka_unit_test(what_tells_rows_apart_stays),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
