/*
 * The events of ros2_tracing. Each run of a callback is a call. Events from a node's start link
 * the objects by their addresses, which hold within one process:
 *
 *     callback -> rclcpp subscription -> rcl subscription -> node
 *     callback -> rcl timer or rcl service -> node
 *
 * They come in no fixed order, so a callback is named only when it runs.
 */
#include <inttypes.h>
#include <string.h>

#include "analyzer/input/user_events.h"
#include "common/containers.h"
#include "common/duration.h"

/* Objects of different kinds can have one address, as when one is the other's first member. */
enum kind {
	NODE,
	HANDLE, /* rcl's subscription, timer or service */
	SUBSCRIPTION,
	CALLBACK,
};

struct object_id {
	uint64_t address, pid_ns;
	int32_t pid;
	enum kind kind;
};

struct object {
	struct object_id id;
	char *text; /* a node's name, what triggers a handle, or a callback's symbol; or NULL */
	const struct object *owner;
	struct qp_function *label; /* of a callback, as of `named_at` */
	uint64_t named_at;
};

struct ros2 {
	GHashTable *objects;   /* a set */
	GHashTable *namesakes; /* a name to an array of the handles that have run under it */
	uint64_t changes;
};

static guint hash_id(gconstpointer key)
{
	const struct object_id *id = key;
	return g_int64_hash(&id->address) * 31 + (guint)id->pid;
}

static gboolean is_same_id(gconstpointer left, gconstpointer right)
{
	return memcmp(left, right, sizeof(struct object_id)) == 0;
}

static void destroy_object(gpointer data)
{
	g_free(((struct object *)data)->text);
	g_free(data);
}

static struct object *object_in(const struct qp_event *event, int field, enum kind kind)
{
	const struct ros2 *ros2 = event->state;
	struct object wanted = { .id = { (uint64_t)qp_event_integer(event, field),
					 (uint64_t)qp_event_integer(event, QP_FIELD_PID_NS),
					 (int32_t)qp_event_integer(event, QP_FIELD_PID), kind } };
	return qp_set_find_or_copy(ros2->objects, &wanted, sizeof(wanted));
}

/* Every handler lists the object that its event is about first. */
enum {
	OBJECT,
	OWNER,
	TEXT,
	MORE_TEXT
};

/* Takes the text. */
static struct object *describe(const struct qp_event *event, enum kind kind, char *text)
{
	struct object *object = object_in(event, OBJECT, kind);
	g_free(object->text);
	object->text = text;
	((struct ros2 *)event->state)->changes++;
	return object;
}

static void handle_node(const struct qp_event *event)
{
	const char *space = qp_event_text(event, MORE_TEXT);
	describe(event, NODE,
		 g_strconcat(space, g_str_has_suffix(space, "/") ? "" : "/",
			     qp_event_text(event, TEXT), NULL));
}

static void handle_topic(const struct qp_event *event)
{
	describe(event, HANDLE, g_strconcat("topic ", qp_event_text(event, TEXT), NULL))->owner =
		object_in(event, OWNER, NODE);
}

static void handle_service(const struct qp_event *event)
{
	describe(event, HANDLE, g_strconcat("service ", qp_event_text(event, TEXT), NULL))->owner =
		object_in(event, OWNER, NODE);
}

/* Its node follows in another event, which the oldest releases lack. */
static void handle_timer(const struct qp_event *event)
{
	double period_ms = (double)qp_event_integer(event, TEXT) / QP_MS;
	char digits[G_ASCII_DTOSTR_BUF_SIZE];
	g_ascii_formatd(digits, sizeof(digits), "%.9g", period_ms);
	describe(event, HANDLE, g_strconcat("timer ", digits, "ms", NULL))->owner = NULL;
}

static void handle_symbol(const struct qp_event *event)
{
	describe(event, CALLBACK, g_strdup(qp_event_string(event, TEXT, NULL)));
}

static void link_to(const struct qp_event *event, enum kind kind, int owner_field,
		    enum kind owner_kind)
{
	object_in(event, OBJECT, kind)->owner = object_in(event, owner_field, owner_kind);
	((struct ros2 *)event->state)->changes++;
}

/* The tag is the object's kind. */
static void handle_link_to_handle(const struct qp_event *event)
{
	link_to(event, event->tag, OWNER, HANDLE);
}

static void handle_link_to_node(const struct qp_event *event)
{
	link_to(event, HANDLE, OWNER, NODE);
}

/* The oldest releases link the callback straight to rcl's handle. */
static void handle_link_to_subscription(const struct qp_event *event)
{
	if (qp_event_has(event, OWNER))
		link_to(event, CALLBACK, OWNER, SUBSCRIPTION);
	else
		link_to(event, CALLBACK, OWNER + 1, HANDLE);
}

static const struct object *handle_of(const struct object *callback)
{
	const struct object *owner = callback->owner;
	return owner && owner->id.kind == SUBSCRIPTION ? owner->owner : owner;
}

/* Two timers of one node may have the same period and symbol. Counts from 1. */
static guint number_among_namesakes(struct ros2 *ros2, const char *name,
				    const struct object *handle)
{
	GPtrArray *handles = g_hash_table_lookup(ros2->namesakes, name);
	if (!handles) {
		handles = g_ptr_array_new();
		g_hash_table_insert(ros2->namesakes, g_strdup(name), handles);
	}
	guint number = 1;
	QP_FOR_EACH(const struct object, other, handles) {
		if (other == handle)
			return number;
		number += other->id.pid == handle->id.pid && other->id.pid_ns == handle->id.pid_ns;
	}
	g_ptr_array_add(handles, (gpointer)handle);
	return number;
}

static void append_owner(struct ros2 *ros2, GString *name, const struct object *handle)
{
	const char *node = handle->owner ? handle->owner->text : NULL;
	g_string_append_printf(name, " [%s%s%s", node ? node : "", node ? " " : "", handle->text);
	guint number = number_among_namesakes(ros2, name->str, handle);
	if (number > 1)
		g_string_append_printf(name, " #%u", number);
	g_string_append_c(name, ']');
}

static struct qp_function *name_callback(const struct qp_event *event,
					 const struct object *callback)
{
	bool has_symbol = callback->text && *callback->text;
	const struct object *handle = handle_of(callback);
	bool has_owner = handle && handle->text;
	g_autofree char *symbol = g_utf8_make_valid(has_symbol ? callback->text : "callback", -1);
	g_autoptr(GString) name = g_string_new(symbol);
	if (has_owner) {
		append_owner(event->state, name, handle);
	} else if (!has_symbol) {
		g_string_append_printf(name, " 0x%" PRIx64, callback->id.address);
		qp_model_note(event->model,
			      "Some ROS 2 callbacks have no name, which a node gives only as it "
			      "starts. Begin recording 'ros2:*' before the nodes start.");
	}
	struct qp_function *label = qp_functions_label(qp_model_functions(event->model), name->str);
	label->owner_at = has_owner || has_symbol ? (uint32_t)strlen(symbol) : 0;
	label->address = label->address ?: callback->id.address;
	return label;
}

static void handle_callback(const struct qp_event *event)
{
	const struct ros2 *ros2 = event->state;
	struct object *callback = object_in(event, OBJECT, CALLBACK);
	if (!callback->label || callback->named_at != ros2->changes) {
		callback->label = name_callback(event, callback);
		callback->named_at = ros2->changes;
	}
	struct qp_pair_id pair = { QP_RULE_ROS2_CALLBACK, true, callback->id.address };
	qp_user_events_add(event,
			   (struct qp_user_event){ event->tag, pair, .label = callback->label });
}

static void *create(struct qp_model *model G_GNUC_UNUSED)
{
	struct ros2 *ros2 = g_new0(struct ros2, 1);
	ros2->objects = g_hash_table_new_full(hash_id, is_same_id, destroy_object, NULL);
	ros2->namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						(GDestroyNotify)g_ptr_array_unref);
	return ros2;
}

static void destroy(void *state)
{
	struct ros2 *ros2 = state;
	g_hash_table_destroy(ros2->namesakes);
	g_hash_table_destroy(ros2->objects);
	g_free(ros2);
}

// clang-format off
static const struct qp_handler handlers[] = {
	{ "ros2:callback_start", handle_callback, { "callback" }, QP_USER_BEGIN,
	  .role = QP_ROLE_PAIR },
	{ "ros2:callback_end", handle_callback, { "callback" }, QP_USER_END, .role = QP_ROLE_PAIR },
	{ "ros2:rcl_node_init", handle_node,
	  .fields = { "node_handle", NULL, "node_name", "namespace" } },
	{ "ros2:rcl_subscription_init", handle_topic,
	  .fields = { "subscription_handle", "node_handle", "topic_name" } },
	{ "ros2:rcl_service_init", handle_service,
	  .fields = { "service_handle", "node_handle", "service_name" } },
	{ "ros2:rcl_timer_init", handle_timer, .fields = { "timer_handle", NULL, "period" } },
	{ "ros2:rclcpp_timer_link_node", handle_link_to_node,
	  .fields = { "timer_handle", "node_handle" } },
	{ "ros2:rclcpp_subscription_init", handle_link_to_handle,
	  { "subscription", "subscription_handle" }, .tag = SUBSCRIPTION },
	{ "ros2:rclcpp_subscription_callback_added", handle_link_to_subscription,
	  .fields = { "callback", "subscription", "subscription_handle" } },
	{ "ros2:rclcpp_timer_callback_added", handle_link_to_handle,
	  { "callback", "timer_handle" }, .tag = CALLBACK },
	{ "ros2:rclcpp_service_callback_added", handle_link_to_handle,
	  { "callback", "service_handle" }, .tag = CALLBACK },
	{ "ros2:rclcpp_callback_register", handle_symbol,
	  .fields = { "callback", NULL, "symbol" } },
	{ 0 },
};
// clang-format on

static const struct qp_dialect ros2_dialect = { handlers, create, NULL, destroy };
QP_DIALECT(ros2_dialect);
