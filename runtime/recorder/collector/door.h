/* The socket through which new processes hand over their arenas. */
#pragma once
#include "common/error.h"
#include "runtime/hooks/arena.h"

struct qp_door {
	int fd;
	struct qp_invitation invitation;
	uint64_t turned_away; /* invited processes whose arenas could not be opened */
};

bool qp_door_init(struct qp_door *door, GError **error);
void qp_door_deinit(struct qp_door *door);

/* Opens the descriptor that a program is to inherit. Returns the value of QP_RECORDER_VARIABLE. */
char *qp_door_invite(struct qp_door *door, uint32_t flags);
/* The next arena that came with the right token, or -1. */
int qp_door_accept(struct qp_door *door);
