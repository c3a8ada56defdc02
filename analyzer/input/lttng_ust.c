/* LTTng-UST's own events: the two cyg_profile providers, the state dump and library loading. */
#include "analyzer/input/address_map.h"
#include "analyzer/input/dialect.h"
#include "analyzer/input/user_events.h"

enum {
	ADDRESS,
	FIRST_OWN_FIELD
};

static struct qp_thread_id thread_of(const struct qp_event *event)
{
	return qp_event_thread_record(event, QP_RECORD_STEP).thread;
}

static void handle_call(const struct qp_event *event)
{
	struct qp_record record = qp_user_events_record(event, QP_RECORD_STEP);
	record.single.kind = event->tag;
	if (qp_event_has(event, ADDRESS) || event->tag == QP_STEP_ENTER)
		record.single.function =
			qp_address_map_function(qp_host_addresses(event->host), &record.thread,
						(uint64_t)qp_event_integer(event, ADDRESS));
	qp_model_add(event->model, &record);
}

enum {
	MEMSZ = FIRST_OWN_FIELD,
	PATH,
	SOPATH,
	IS_PIC
};

static void handle_load(const struct qp_event *event)
{
	struct qp_thread_id process = thread_of(event);
	const char *path = qp_event_string(event, qp_event_has(event, PATH) ? PATH : SOPATH, NULL);
	struct qp_mapping mapping = {
		.begin = (uint64_t)qp_event_integer(event, ADDRESS),
		.size = (uint64_t)qp_event_integer(event, MEMSZ),
		.path = (char *)path,
	};
	if (!qp_event_has(event, IS_PIC) || qp_event_integer(event, IS_PIC))
		mapping.bias = mapping.begin;
	qp_address_map_add(qp_host_addresses(event->host), &process, &mapping);
}

static void handle_unload(const struct qp_event *event)
{
	struct qp_thread_id process = thread_of(event);
	qp_address_map_remove(qp_host_addresses(event->host), &process,
			      (uint64_t)qp_event_integer(event, ADDRESS));
}

static struct qp_mapping *mapping_of(const struct qp_event *event)
{
	struct qp_thread_id process = thread_of(event);
	return qp_address_map_find(qp_host_addresses(event->host), &process,
				   (uint64_t)qp_event_integer(event, ADDRESS));
}

enum {
	BUILD_ID = FIRST_OWN_FIELD
};

static void handle_build_id(const struct qp_event *event)
{
	struct qp_mapping *mapping = mapping_of(event);
	if (!mapping)
		return;
	GString *hex = g_string_new(NULL);
	for (size_t i = 0; i < qp_event_array_length(event, BUILD_ID); i++)
		g_string_append_printf(hex, "%02x",
				       (uint8_t)qp_event_array_integer(event, BUILD_ID, i));
	g_free(mapping->build_id);
	mapping->build_id = g_string_free(hex, FALSE);
}

enum {
	CRC = FIRST_OWN_FIELD,
	FILENAME
};

static void handle_debug_link(const struct qp_event *event)
{
	struct qp_mapping *mapping = mapping_of(event);
	if (!mapping)
		return;
	g_free(mapping->debug_link);
	mapping->debug_link = g_strdup(qp_event_string(event, FILENAME, NULL));
	mapping->debug_link_crc = (uint32_t)qp_event_integer(event, CRC);
}

#define LOAD_FIELDS "baddr", "memsz", "path", "sopath", "is_pic"

static const struct qp_handler handlers[] = {
	{ "lttng_ust_cyg_profile*:func_entry",
	  handle_call,
	  { "addr" },
	  QP_STEP_ENTER,
	  QP_ROLE_FUNCTION },
	{ "lttng_ust_cyg_profile*:func_exit",
	  handle_call,
	  { "addr" },
	  QP_STEP_EXIT,
	  QP_ROLE_FUNCTION },
	{ "lttng_ust_statedump:bin_info", handle_load, .fields = { LOAD_FIELDS } },
	{ "lttng_ust_statedump:soinfo", handle_load, .fields = { LOAD_FIELDS } },
	{ "lttng_ust_dl:dl*open", handle_load, .fields = { LOAD_FIELDS } },
	{ "lttng_ust_lib:load", handle_load, .fields = { LOAD_FIELDS } },
	{ "lttng_ust_lib:unload", handle_unload, .fields = { "baddr" } },
	{ "lttng_ust_*:build_id", handle_build_id, .fields = { "baddr", "build_id" } },
	{ "lttng_ust_*:debug_link", handle_debug_link, .fields = { "baddr", "crc", "filename" } },
	{ 0 },
};

static const struct qp_dialect lttng_ust_dialect = { .handlers = handlers };
QP_DIALECT(lttng_ust_dialect);
