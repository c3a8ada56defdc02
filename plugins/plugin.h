/* What the components of the plugin share. Each registers itself, with the BT_PLUGIN_ macros. */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "common/error.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): babeltrace2's macros use this name
extern struct __bt_plugin_descriptor __bt_plugin_descriptor_auto;

/* Hands an error to babeltrace2, which shows it to the user. */
void qp_plugin_report(bt_self_component *component, const GError *error);

/* For a component's get_supported_mip_versions method. */
bt_component_class_get_supported_mip_versions_method_status
qp_plugin_add_mip_versions(bt_integer_range_set_unsigned *versions);
