#include "analyzer/output/cut_name.h"

#include <string.h>

#include "common/text.h"
#include "tracepoints/symbols/name_tokens.h"

#define MAX_KEPT_DEPTH 4
/* A mark at the end stays if it leaves so much of the name. */
#define LEAST_HEAD_WIDTH 4
/* For one character between two ellipses. */
#define LEAST_TELLING_ROOM 3
/* A longer mark is a user's text, such as tags or a topic, whose two ends say something. */
#define LONGEST_WHOLE_MARK 32

/* Appends a pair of brackets, with `depth` levels of what they hold. */
static void append_group(GString *cut, struct qp_text text, const char *at, const char *end,
			 unsigned depth)
{
	g_string_append_c(cut, *at++);
	if (!depth && at < end - 1) {
		g_string_append(cut, QP_ELLIPSIS);
		at = end - 1;
	}
	for (const char *next; at < end - 1; at = next) {
		next = MIN(qp_name_step(text, at), end - 1);
		if (next - at > 3 && (*at == '<' || *at == '('))
			append_group(cut, text, at, next, depth - 1);
		else
			g_string_append_len(cut, at, next - at);
	}
	g_string_append_c(cut, end[-1]);
}

static char *with_depth(const char *whole, unsigned depth)
{
	struct qp_text text = qp_text_of(whole);
	GString *cut = g_string_new(NULL);
	for (struct qp_token token = qp_token_at(text, whole); token.kind;
	     token = qp_token_at(text, token.end)) {
		if (token.kind != QP_TOKEN_TEMPLATE && token.kind != QP_TOKEN_PARAMETERS) {
			g_string_append_len(cut, token.at, token.end - token.at);
			continue;
		}
		g_string_append(cut, *token.at == ' ' ? " " : "");
		append_group(cut, text, token.at + (*token.at == ' '), token.end, depth);
	}
	return g_string_free(cut, FALSE);
}

/* A place where the text may be cut. */
struct joint {
	const char *at;
	unsigned before; /* columns */
};

/* Of struct joint, from the start to the end. Sets the column at which the last scope ends. */
static GArray *find_joints(const char *whole, unsigned *own_name_at)
{
	struct qp_text text = qp_text_of(whole);
	GArray *joints = g_array_new(FALSE, FALSE, sizeof(struct joint));
	struct joint joint = { whole, 0 };
	g_array_append_val(joints, joint);
	while (*joint.at) {
		struct qp_token token = qp_token_at(text, joint.at);
		bool is_whole =
			token.kind != QP_TOKEN_BYTE &&
			(token.kind != QP_TOKEN_MARK || token.end - token.at <= LONGEST_WHOLE_MARK);
		const char *end = is_whole ? token.end : g_utf8_next_char(joint.at);
		g_autofree char *piece = g_strndup(joint.at, (gsize)(end - joint.at));
		*own_name_at = token.kind == QP_TOKEN_SCOPE ? joint.before : *own_name_at;
		joint = (struct joint){ end, joint.before + qp_text_width(piece) };
		g_array_append_val(joints, joint);
	}
	return joints;
}

static char *without_middle(const char *text, unsigned room)
{
	unsigned width = qp_text_width(text), own_name_at = 0;
	g_autoptr(GArray) joints = find_joints(text, &own_name_at);
	const struct joint *head = &g_array_index(joints, struct joint, 0);
	const struct joint *tail = head + joints->len - 1;
	unsigned left = MAX(room, 1) - 1, own_width = width - own_name_at;
	unsigned head_room = own_width <= left ? MIN(left - own_width, room / 2) : room / 2;
	const char *mark = qp_last_mark(text);
	if (mark && qp_text_width(mark) + LEAST_HEAD_WIDTH <= left)
		head_room = MIN(head_room, left - qp_text_width(mark));
	while (head[1].before <= MIN(head_room, left))
		head++;
	while (head->before + width - tail[-1].before <= left)
		tail--;
	while (head[1].before + width - tail->before <= left)
		head++;
	return g_strdup_printf("%.*s" QP_ELLIPSIS "%s", (int)(head->at - text), text, tail->at);
}

char *qp_cut_arguments(const char *text, unsigned room)
{
	char *cut = g_strdup(text);
	for (unsigned depth = MAX_KEPT_DEPTH + 1; depth-- && qp_text_width(cut) > room;) {
		g_autofree char *deeper = cut;
		cut = with_depth(deeper, depth);
	}
	return cut;
}

char *qp_cut_name(const char *text, unsigned room)
{
	g_autofree char *cut = qp_cut_arguments(text, room);
	return qp_text_width(cut) <= room ? g_steal_pointer(&cut) : without_middle(cut, room);
}

const char *qp_last_mark(const char *name)
{
	struct qp_text text = qp_text_of(name);
	struct qp_token last = { 0 };
	for (struct qp_token token = qp_token_at(text, name); token.kind;
	     token = qp_token_at(text, token.end))
		last = token;
	return last.kind == QP_TOKEN_MARK && last.at > name + strspn(name, " ") ? last.at : NULL;
}

/* Each cut, to the first name that has it. Only those that another name has too. */
static GHashTable *find_shared_cuts(char *const *names, char *const *cuts, guint count)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTable *shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < count; i++) {
		char *first = g_hash_table_lookup(firsts, cuts[i]);
		if (!first)
			g_hash_table_insert(firsts, cuts[i], names[i]);
		else if (!g_str_equal(first, names[i]))
			g_hash_table_insert(shared, g_strdup(cuts[i]), first);
	}
	return shared;
}

bool *qp_find_confused_cuts(char *const *names, char *const *cuts, guint count)
{
	g_autoptr(GHashTable) shared = find_shared_cuts(names, cuts, count);
	bool *is_confused = g_new(bool, count);
	for (guint i = 0; i < count; i++)
		is_confused[i] = g_hash_table_contains(shared, cuts[i]);
	return is_confused;
}

/* How many bytes the name has in common with the one most like it, of those with its cut. */
static size_t longest_common_start(char *const *names, char *const *cuts, guint count, guint own)
{
	size_t longest = 0;
	for (guint i = 0; i < count; i++) {
		if (!g_str_equal(cuts[i], cuts[own]) || g_str_equal(names[i], names[own]))
			continue;
		size_t same = 0;
		while (names[i][same] == names[own][same])
			same++;
		longest = MAX(longest, same);
	}
	return longest;
}

/* Shows the name from the start of the word that holds the offset, as far as that leaves room. */
static char *cut_around(const char *name, size_t offset, unsigned room)
{
	const char *at = offset ? g_utf8_find_prev_char(name, name + offset + 1) : name;
	for (unsigned before = 0; at > name && before < room * 2 / 3 - 2 &&
				  (qp_is_word_byte(at[-1]) || at[-1] == '/' || !*at);
	     before++)
		at = g_utf8_find_prev_char(name, at);
	g_autofree char *rest = g_strconcat(at > name ? QP_ELLIPSIS : "", at, NULL);
	if (qp_text_width(rest) <= room)
		return g_steal_pointer(&rest);
	return g_strdup_printf("%.*s" QP_ELLIPSIS, (int)(qp_text_fitting(rest, room - 1) - rest),
			       rest);
}

char **qp_cut_names(char *const *names, guint count, unsigned room)
{
	g_auto(GStrv) usual = g_new0(char *, count + 1);
	for (guint i = 0; i < count; i++)
		usual[i] = qp_cut_name(names[i], room);
	g_autofree bool *is_confused = qp_find_confused_cuts(names, usual, count);
	char **cuts = g_new0(char *, count + 1);
	for (guint i = 0; i < count; i++)
		cuts[i] = is_confused[i] && room >= LEAST_TELLING_ROOM
				  ? cut_around(names[i],
					       longest_common_start(names, usual, count, i), room)
				  : g_strdup(usual[i]);
	return cuts;
}
