#include "runtime/hooks/file/run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "runtime/hooks/file/output.h"
#include "tracepoints/module_key.h"

/* "HASH:RUN:PATH" tells children that the QPROF_FILE with this hash is that path, in that run. */
#define RUN_VARIABLE "QPROF_FILE_RUN"
#define NUMBER_LENGTH sizeof("0123456789abcdef")

uint64_t qp_run_id;

/* The same after an exec, which may be given an environment without the variable. */
static uint64_t identify_process(void)
{
	enum {
		START_TIME_FIELD = 22,
		BOOT_ID_SIZE = 40,
	};
	char text[512], identity[4 * BOOT_ID_SIZE];
	if (!qp_read_text("/proc/self/stat", text, sizeof(text)) ||
	    !qp_read_text("/proc/sys/kernel/random/boot_id", identity, BOOT_ID_SIZE))
		return qp_io_new_id();
	/* The second field is the name, in parentheses. */
	const char *at = strrchr(text, ')');
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	struct stat pid_ns = { 0 };
	qp_io_stat("/proc/self/ns/pid", &pid_ns);
	char *end = qp_io_put_hex(identity + strlen(identity),
				  pid_ns.st_ino << 32 | qp_syscall(SYS_getpid));
	end = qp_io_put_hex(end, at ? strtoull(at, NULL, 10) : qp_io_new_id());
	return qp_module_key(identity, (size_t)(end - identity));
}

bool qp_run_prepare(const char *path)
{
	static char value[2 * NUMBER_LENGTH + PATH_MAX];
	qp_io_page_size = getauxval(AT_PAGESZ);
	char *at = stpcpy(qp_io_put_hex(value, qp_module_key(path, strlen(path))), ":");
	const char *inherited = getenv(RUN_VARIABLE);
	bool is_inherited = inherited && strlen(inherited) > 2 * NUMBER_LENGTH &&
			    strncmp(inherited, value, NUMBER_LENGTH) == 0;
	if (!qp_io_make_absolute(qp_output_path,
				 is_inherited ? inherited + 2 * NUMBER_LENGTH : path,
				 QP_OLD_SUFFIX_SIZE)) {
		QP_SAY("cannot record to ", path,
		       ": its path is too long, or its folder is gone; set QPROF_FILE to another "
		       "path");
		return false;
	}
	qp_run_id =
		is_inherited ? strtoull(inherited + NUMBER_LENGTH, NULL, 16) : identify_process();
	if (!is_inherited) {
		stpcpy(stpcpy(qp_io_put_hex(at, qp_run_id), ":"), qp_output_path);
		setenv(RUN_VARIABLE, value, true);
	}
	return true;
}
