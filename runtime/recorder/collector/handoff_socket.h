/* The socket through which new processes hand over their arenas. */
#pragma once
#include "common/error.h"
#include "runtime/hooks/arena.h"

struct qp_handoff_socket {
	int fd;
	struct qp_invitation invitation;
	GQueue waiting; /* the descriptors of arenas that were received, and not yet accepted */
	uint64_t turned_away; /* invited processes whose arenas could not be opened */
};

bool qp_handoff_socket_init(struct qp_handoff_socket *handoff, GError **error);
void qp_handoff_socket_deinit(struct qp_handoff_socket *handoff);

/* Opens the descriptor that a program is to inherit. Returns the value of QP_RECORDER_VARIABLE. */
char *qp_handoff_socket_invite(struct qp_handoff_socket *handoff, uint32_t flags);
/* The next arena that came with the right token, or -1. */
int qp_handoff_socket_accept(struct qp_handoff_socket *handoff);
