/* An LTTng provider with the names and fields of the ROS 2 events that ros2_nodes.c needs. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER ros2
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/programs/ros2_events.h"

#if !defined(ROS2_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define ROS2_EVENTS_H
#include <lttng/tracepoint.h>

#define HANDLE(name) lttng_ust_field_integer_hex(uintptr_t, name, (uintptr_t)name##_value)
#define NUMBER(name) lttng_ust_field_integer(long, name, name##_value)
#define TEXT(name) lttng_ust_field_string(name, name##_value)

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT(ros2, rcl_node_init,
	LTTNG_UST_TP_ARGS(const void *, node_handle_value,
		const char *, node_name_value,
		const char *, namespace_value),
	LTTNG_UST_TP_FIELDS(HANDLE(node_handle) TEXT(node_name) TEXT(namespace)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rcl_subscription_init,
	LTTNG_UST_TP_ARGS(const void *, subscription_handle_value,
		const void *, node_handle_value,
		const char *, topic_name_value),
	LTTNG_UST_TP_FIELDS(HANDLE(subscription_handle) HANDLE(node_handle) TEXT(topic_name)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rclcpp_subscription_init,
	LTTNG_UST_TP_ARGS(const void *, subscription_handle_value,
		const void *, subscription_value),
	LTTNG_UST_TP_FIELDS(HANDLE(subscription_handle) HANDLE(subscription)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rclcpp_subscription_callback_added,
	LTTNG_UST_TP_ARGS(const void *, subscription_value, const void *, callback_value),
	LTTNG_UST_TP_FIELDS(HANDLE(subscription) HANDLE(callback)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rcl_service_init,
	LTTNG_UST_TP_ARGS(const void *, service_handle_value,
		const void *, node_handle_value,
		const char *, service_name_value),
	LTTNG_UST_TP_FIELDS(HANDLE(service_handle) HANDLE(node_handle) TEXT(service_name)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rclcpp_service_callback_added,
	LTTNG_UST_TP_ARGS(const void *, service_handle_value, const void *, callback_value),
	LTTNG_UST_TP_FIELDS(HANDLE(service_handle) HANDLE(callback)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rcl_timer_init,
	LTTNG_UST_TP_ARGS(const void *, timer_handle_value, long, period_value),
	LTTNG_UST_TP_FIELDS(HANDLE(timer_handle) NUMBER(period)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rclcpp_timer_callback_added,
	LTTNG_UST_TP_ARGS(const void *, timer_handle_value, const void *, callback_value),
	LTTNG_UST_TP_FIELDS(HANDLE(timer_handle) HANDLE(callback)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rclcpp_timer_link_node,
	LTTNG_UST_TP_ARGS(const void *, timer_handle_value, const void *, node_handle_value),
	LTTNG_UST_TP_FIELDS(HANDLE(timer_handle) HANDLE(node_handle)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rclcpp_callback_register,
	LTTNG_UST_TP_ARGS(const void *, callback_value, const char *, symbol_value),
	LTTNG_UST_TP_FIELDS(HANDLE(callback) TEXT(symbol)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, rclcpp_publish,
	LTTNG_UST_TP_ARGS(const void *, message_value),
	LTTNG_UST_TP_FIELDS(HANDLE(message)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, callback_start,
	LTTNG_UST_TP_ARGS(const void *, callback_value, long, is_intra_process_value),
	LTTNG_UST_TP_FIELDS(HANDLE(callback) NUMBER(is_intra_process)))

LTTNG_UST_TRACEPOINT_EVENT(ros2, callback_end,
	LTTNG_UST_TP_ARGS(const void *, callback_value),
	LTTNG_UST_TP_FIELDS(HANDLE(callback)))
// clang-format on
#endif

#include <lttng/tracepoint-event.h>
