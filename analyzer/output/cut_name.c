#include "analyzer/output/cut_name.h"

#include <glib.h>

#include "common/text.h"
#include "tracepoints/symbols/name_tokens.h"

#define MAX_KEPT_DEPTH 4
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
	while (head[1].before <= MIN(head_room, left))
		head++;
	while (head->before + width - tail[-1].before <= left)
		tail--;
	while (head[1].before + width - tail->before <= left)
		head++;
	return g_strdup_printf("%.*s" QP_ELLIPSIS "%s", (int)(head->at - text), text, tail->at);
}

char *qp_cut_name(const char *text, unsigned room)
{
	g_autofree char *cut = g_strdup(text);
	for (unsigned depth = MAX_KEPT_DEPTH + 1; depth-- && qp_text_width(cut) > room;) {
		g_autofree char *deeper = cut;
		cut = with_depth(deeper, depth);
	}
	return qp_text_width(cut) <= room ? g_steal_pointer(&cut) : without_middle(cut, room);
}
