#include "analyzer/output/short_stacks.h"

#include <string.h>

#include "analyzer/output/printing.h"
#include "common/containers.h"
#include "common/names.h"
#include "common/text.h"

#define LEFT_OUT "…"
/* In place of a single name, the mark would hide something and save nothing. */
#define LEAST_SHARED 2

/* The stacks that have one outermost call. */
struct family {
	GPtrArray *first;
	guint shared; /* of their outermost names; each stack has more */
	bool has_several;
};

/* The stacks that end alike, as a tree from the innermost call outwards. */
struct ending {
	const struct ending *callee;
	const char *name; /* interned; NULL where a stack has no more callers */
	guint branches;
};

struct qp_short_stacks {
	struct qp_symbolizer *symbolizer;
	GHashTable *families; /* by the outermost name */
	GHashTable *endings;
};

static bool is_start_up(const struct qp_stack *call, const char *name)
{
	static const char *const names[] = { "_start",   "clone",        "clone3",       "__clone",
					     "__clone3", "start_thread", "thread_start", NULL };
	const struct qp_module *module = call->function->module;
	/* Without its debug file, most of the C library's start-up code has no name. */
	bool is_in_libc = module && module->path && strstr(module->path, "/libc.so");
	return is_in_libc ? call->function->unnamed_reason || strstr(name, "clone") ||
				    strstr(name, "start")
			  : g_strv_contains(names, name) || g_str_has_prefix(name, "__libc_start_");
}

/* Of interned names, outermost first, and never empty. */
static GPtrArray *names_of(struct qp_symbolizer *symbolizer, const struct qp_stack *stack)
{
	const struct qp_stack *calls[QP_SHOWN_CALLS];
	guint count = qp_stack_shown_calls(stack, calls);
	GPtrArray *names = g_ptr_array_new();
	for (guint i = 0; i < count; i++) {
		g_autofree char *more = calls[i] ? NULL : qp_calls_left_out_text(stack);
		const char *name =
			calls[i] ? qp_symbolizer_label(symbolizer, calls[i]->function) : more;
		if (names->len || i + 1 == count || !calls[i] || !is_start_up(calls[i], name))
			g_ptr_array_add(names, (gpointer)qp_names_intern(name));
	}
	return names;
}

static guint hash_ending(gconstpointer key)
{
	const struct ending *ending = key;
	return g_direct_hash(ending->callee) * 31 + g_direct_hash(ending->name);
}

static gboolean is_same_ending(gconstpointer left, gconstpointer right)
{
	const struct ending *a = left;
	const struct ending *b = right;
	return a->callee == b->callee && a->name == b->name;
}

static void destroy_family(gpointer data)
{
	struct family *family = data;
	g_ptr_array_unref(family->first);
	g_free(family);
}

struct qp_short_stacks *qp_short_stacks_create(struct qp_symbolizer *symbolizer)
{
	struct qp_short_stacks stacks = {
		symbolizer,
		g_hash_table_new_full(NULL, NULL, NULL, destroy_family),
		g_hash_table_new_full(hash_ending, is_same_ending, g_free, NULL),
	};
	return g_memdup2(&stacks, sizeof(stacks));
}

void qp_short_stacks_destroy(struct qp_short_stacks *stacks)
{
	g_hash_table_destroy(stacks->families);
	g_hash_table_destroy(stacks->endings);
	g_free(stacks);
}

static void add_to_family(struct qp_short_stacks *stacks, GPtrArray *names)
{
	struct family *family = g_hash_table_lookup(stacks->families, names->pdata[0]);
	if (!family) {
		family = g_new(struct family, 1);
		*family = (struct family){ g_ptr_array_ref(names), .shared = names->len - 1 };
		g_hash_table_insert(stacks->families, names->pdata[0], family);
	}
	guint same = 0;
	while (same < MIN(names->len, family->first->len) &&
	       names->pdata[same] == family->first->pdata[same])
		same++;
	family->has_several |= same < MAX(names->len, family->first->len);
	family->shared = MIN(family->shared, MIN(same, names->len - 1));
}

static void add_endings(struct qp_short_stacks *stacks, const GPtrArray *names)
{
	struct ending *callee = NULL;
	for (guint left = names->len + 1; left--;) {
		struct ending like = { callee, .name = left ? names->pdata[left - 1] : NULL };
		if (callee && !g_hash_table_contains(stacks->endings, &like))
			callee->branches++;
		callee = qp_set_find_or_copy(stacks->endings, &like, sizeof(like));
	}
}

void qp_short_stacks_add(struct qp_short_stacks *stacks, const struct qp_stack *stack)
{
	if (!stack)
		return;
	g_autoptr(GPtrArray) names = names_of(stacks->symbolizer, stack);
	add_to_family(stacks, names);
	add_endings(stacks, names);
}

/* The innermost call tells a stack from most others, and a caller does where endings part. */
static void find_telling(const struct qp_short_stacks *stacks, const GPtrArray *names,
			 bool *is_telling)
{
	const struct ending *callee = NULL;
	for (guint i = names->len; i--;) {
		is_telling[i] = !callee || callee->branches > 1;
		callee = g_hash_table_lookup(stacks->endings,
					     &(struct ending){ callee, .name = names->pdata[i] });
	}
}

static char *join(const GPtrArray *names, const bool *is_left_out)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (guint i = 0; i < names->len; i++)
		if (!is_left_out[i] || !i || !is_left_out[i - 1])
			g_string_append_printf(text, "%s%s", i ? " > " : "",
					       is_left_out[i] ? LEFT_OUT : (char *)names->pdata[i]);
	return qp_text_printable(text->str);
}

char *qp_short_stack_text(const struct qp_short_stacks *stacks, const struct qp_stack *stack,
			  unsigned room)
{
	if (!stack)
		return g_strdup("");
	g_autoptr(GPtrArray) names = names_of(stacks->symbolizer, stack);
	bool is_telling[QP_SHOWN_CALLS] = { 0 }, is_left_out[QP_SHOWN_CALLS] = { 0 };
	find_telling(stacks, names, is_telling);
	const struct family *family = g_hash_table_lookup(stacks->families, names->pdata[0]);
	guint next = 0;
	/* The outermost call may be all that tells two families apart. */
	if (family && family->has_several && family->shared >= LEAST_SHARED)
		for (; next < family->shared; next++)
			is_left_out[next] =
				!is_telling[next] || g_hash_table_size(stacks->families) == 1;
	for (;; next++) {
		g_autofree char *text = join(names, is_left_out);
		if (!room || next == names->len || qp_text_width(text) <= room)
			return g_steal_pointer(&text);
		is_left_out[next] = !is_telling[next];
	}
}
