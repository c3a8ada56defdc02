#include "analyzer/symbols/short_names.h"

#include <glib.h>
#include <string.h>

#include "analyzer/symbols/abridged_name.h"
#include "common/loops.h"
#include "tracepoints/symbols/symbol_name.h"

/* Past this many bytes, the other functions at an address are not listed. */
#define LONGEST_LIST 100

struct qp_short_names {
	GHashTable *by_name; /* each whole name to its short one, or to NULL if stale or plain */
	bool is_stale;
};

struct qp_short_names *qp_short_names_create(void)
{
	struct qp_short_names *names = g_new0(struct qp_short_names, 1);
	names->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return names;
}

void qp_short_names_destroy(struct qp_short_names *names)
{
	g_hash_table_destroy(names->by_name);
	g_free(names);
}

void qp_short_names_add(struct qp_short_names *names, const char *name)
{
	g_auto(GStrv) folded = g_strsplit(name, QP_NAME_SEPARATOR, -1);
	for (char **one = folded; *one; one++) {
		if (!g_hash_table_contains(names->by_name, *one)) {
			g_hash_table_insert(names->by_name, g_strdup(*one), NULL);
			names->is_stale = true;
		}
	}
}

static bool all_alike(const GPtrArray *group, const char *(*text_of)(struct qp_abridged_name *))
{
	QP_FOR_EACH(struct qp_abridged_name, name, group)
		if (!g_str_equal(text_of(name), text_of(group->pdata[0])))
			return false;
	return true;
}

static size_t first_difference(const GPtrArray *group)
{
	const char *first = qp_abridged_name_whole(group->pdata[0]);
	size_t common = strlen(first);
	QP_FOR_EACH(struct qp_abridged_name, name, group) {
		const char *whole = qp_abridged_name_whole(name);
		size_t same = 0;
		while (same < common && whole[same] == first[same])
			same++;
		common = same;
	}
	return common;
}

/* Lengthens names that read alike, until at least two of them differ. */
static void tell_apart(const GPtrArray *group)
{
	for (bool grew = !all_alike(group, qp_abridged_name_path); grew;) {
		grew = false;
		QP_FOR_EACH(struct qp_abridged_name, name, group)
			grew |= qp_abridged_name_add_scope(name);
		if (!all_alike(group, qp_abridged_name_text))
			return;
	}
	size_t offset = first_difference(group);
	for (enum qp_reveal how = 0; how <= QP_REVEAL_ALL; how++) {
		QP_FOR_EACH(struct qp_abridged_name, name, group)
			qp_abridged_name_reveal(name, offset, how);
		if (!all_alike(group, qp_abridged_name_text))
			return;
	}
}

/* Returns whether any names read alike. */
static bool tell_all_apart(const GPtrArray *all)
{
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)g_ptr_array_unref);
	QP_FOR_EACH(struct qp_abridged_name, name, all) {
		const char *text = qp_abridged_name_text(name);
		if (!g_hash_table_contains(groups, text))
			g_hash_table_insert(groups, g_strdup(text), g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(groups, text), name);
	}
	g_autoptr(GList) list = g_hash_table_get_values(groups);
	for (GList *link = list; link; link = link->next)
		if (((GPtrArray *)link->data)->len > 1)
			tell_apart(link->data);
	return g_hash_table_size(groups) < all->len;
}

/* Such a name, as most of C's are, can neither shrink nor grow. */
static bool is_plain(const char *name)
{
	while (g_ascii_isalnum(*name) || *name == '_')
		name++;
	return !*name;
}

/* Adds the plain names that others have been shortened to, and must be told from. */
static void add_plain_namesakes(const struct qp_short_names *names, GPtrArray *all)
{
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	for (guint i = 0, count = all->len; i < count; i++) {
		const char *text = qp_abridged_name_text(all->pdata[i]);
		gpointer whole;
		if (is_plain(text) &&
		    g_hash_table_lookup_extended(names->by_name, text, &whole, NULL) &&
		    g_hash_table_add(added, whole))
			g_ptr_array_add(all, qp_abridged_name_create(whole));
	}
}

static void shorten_all(struct qp_short_names *names)
{
	g_autoptr(GPtrArray) all =
		g_ptr_array_new_with_free_func((GDestroyNotify)qp_abridged_name_destroy);
	g_autoptr(GList) wholes = g_hash_table_get_keys(names->by_name);
	for (GList *link = wholes; link; link = link->next)
		if (!is_plain(link->data))
			g_ptr_array_add(all, qp_abridged_name_create(link->data));
	add_plain_namesakes(names, all);
	while (tell_all_apart(all))
		continue;
	QP_FOR_EACH(struct qp_abridged_name, name, all)
		g_hash_table_insert(names->by_name, g_strdup(qp_abridged_name_whole(name)),
				    g_strdup(qp_abridged_name_text(name)));
	names->is_stale = false;
}

static void append_short(GString *text, const struct qp_short_names *names, const char *whole)
{
	const char *known = g_hash_table_lookup(names->by_name, whole);
	struct qp_abridged_name *alone = known ? NULL : qp_abridged_name_create(whole);
	g_string_append(text, known ? known : qp_abridged_name_text(alone));
	g_clear_pointer(&alone, qp_abridged_name_destroy);
}

char *qp_short_names_find(struct qp_short_names *names, const char *name)
{
	if (is_plain(name))
		return g_strdup(name);
	if (names->is_stale)
		shorten_all(names);
	GString *text = g_string_new(NULL);
	g_auto(GStrv) folded = g_strsplit(name, QP_NAME_SEPARATOR, -1);
	for (char **one = folded; *one; one++) {
		g_string_append(text, one == folded ? "" : QP_NAME_SEPARATOR);
		if (text->len > LONGEST_LIST) {
			g_string_append(text, QP_MORE_NAMES);
			break;
		}
		append_short(text, names, *one);
	}
	return g_string_free(text, FALSE);
}
