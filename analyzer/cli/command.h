/* A subcommand of qprof. */
#pragma once
#include "common/error.h"
#include "common/loops.h"

struct qp_command {
	const char *name, *summary;
	int order; /* in the help: recording from 10, reading from 20 */
	/* argv[0] is the command's name. */
	bool (*run)(char **argv, GError **error);
};

#define QP_COMMAND(command) QP_REGISTER(qp_commands, command)
