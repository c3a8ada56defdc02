#include "runtime/recorder/perf/tracefs.h"

#include <errno.h>
#include <event-parse.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

static int mount_detached(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	if (context < 0)
		return -1;
	int root = -1;
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	close(context);
	return root;
}

int qp_tracefs_open(GError **error)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	bool is_forbidden = false;
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *events = g_build_filename(places[i], "events", NULL);
		if (faccessat(AT_FDCWD, events, R_OK, AT_EACCESS) == 0)
			return open(places[i], O_PATH | O_CLOEXEC);
		is_forbidden |= i == 0 && errno == EACCES;
	}
	int root = mount_detached();
	if (root >= 0)
		return root;
	if (is_forbidden)
		qp_fail(error,
			"tracefs cannot be read; run as root, or allow it with `sudo mount -o "
			"remount,gid=$(id -g),mode=750 /sys/kernel/tracing`");
	else
		qp_fail(error, "tracefs is not mounted; mount it with `sudo mount -t tracefs -o "
			       "gid=$(id -g),mode=750 tracefs /sys/kernel/tracing`");
	return -1;
}

static bool find_fields(struct qp_tracepoint *tracepoint, struct tep_event *event,
			const char *const *names)
{
	tracepoint->id = event->id;
	for (int i = 0; i < QP_TRACEPOINT_FIELDS && names[i]; i++) {
		const struct tep_format_field *field = tep_find_field(event, names[i]);
		if (!field)
			return false;
		tracepoint->fields[i] = (struct qp_tracepoint_field){
			.offset = field->offset,
			.size = field->size,
			.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
			.is_indirect = field->flags & TEP_FIELD_IS_DYNAMIC,
		};
	}
	return true;
}

bool qp_tracepoint_load(struct qp_tracepoint *tracepoint, int tracefs, const char *name,
			const char *const *fields, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/events/%s/format", tracefs, name);
	g_autofree char *format = NULL;
	if (!g_file_get_contents(path, &format, NULL, NULL))
		return qp_fail(error,
			       "cannot read the tracepoint %s in tracefs; run as root, on a "
			       "kernel with CONFIG_EVENT_TRACING",
			       name);

	/* Only the fields matter, and libtraceevent stumbles over some print formats. */
	const char *printing = strstr(format, "print fmt:");
	g_autofree char *plain = g_strdup_printf("%.*sprint fmt: \"\"\n",
						 printing ? (int)(printing - format) : 0, format);
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;
	bool found = tep_parse_format(parser, &event, plain, strlen(plain), "") == 0 &&
		     find_fields(tracepoint, event, fields);
	tep_free(parser);
	return found || qp_fail(error, "this kernel's tracepoint %s has unknown fields", name);
}

int64_t qp_tracepoint_integer(const struct qp_tracepoint *tracepoint, int field,
			      const unsigned char *raw)
{
	const struct qp_tracepoint_field *place = &tracepoint->fields[field];
	if (place->size == sizeof(int64_t)) {
		int64_t wide;
		memcpy(&wide, raw + place->offset, sizeof(wide));
		return wide;
	}
	uint32_t narrow;
	memcpy(&narrow, raw + place->offset, sizeof(narrow));
	return place->is_signed ? (int64_t)(int32_t)narrow : (int64_t)narrow;
}

const char *qp_tracepoint_string(const struct qp_tracepoint *tracepoint, int field,
				 const unsigned char *raw)
{
	if (tracepoint->fields[field].is_indirect)
		return (const char *)raw + (qp_tracepoint_integer(tracepoint, field, raw) & 0xffff);
	return (const char *)raw + tracepoint->fields[field].offset;
}
