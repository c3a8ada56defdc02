/*
 * A babeltrace2 source component that reads a QPROF_FILE. The analyzer makes a class of these
 * methods for itself, and the plugin offers the same ones as source.qprof.ptrace.
 */
#pragma once
#include <babeltrace2/babeltrace.h>

/* Lasts as long as the process. */
const bt_component_class_source *qp_profile_file_source_borrow_class(void);

bt_component_class_initialize_method_status
qp_profile_file_source_initialize(bt_self_component_source *self,
				  bt_self_component_source_configuration *configuration,
				  const bt_value *parameters, void *data);
void qp_profile_file_source_finalize(bt_self_component_source *self);
bt_message_iterator_class_initialize_method_status
qp_profile_file_source_initialize_iterator(bt_self_message_iterator *self,
					   bt_self_message_iterator_configuration *configuration,
					   bt_self_component_port_output *port);
void qp_profile_file_source_finalize_iterator(bt_self_message_iterator *self);
bt_message_iterator_class_seek_beginning_method_status
qp_profile_file_source_seek_beginning(bt_self_message_iterator *self);
bt_message_iterator_class_next_method_status
qp_profile_file_source_next(bt_self_message_iterator *self, bt_message_array_const messages,
			    uint64_t capacity, uint64_t *count);
