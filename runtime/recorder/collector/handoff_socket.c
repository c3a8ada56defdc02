#include "runtime/recorder/collector/handoff_socket.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/collector/arenas.h"
#include "tracepoints/time_namespace.h"

/* Anyone can write to the socket, and must not keep the recorder from draining. */
#define MAX_STRANGERS 1000
/* Each arena that waits takes a descriptor. */
#define MAX_WAITING 256
#define DESCRIPTORS_FOR_EACH_WAITING 4

static int64_t read_clock_offset_ns(void)
{
	g_autofree char *text = NULL;
	return g_file_get_contents(QP_TIME_OFFSETS_FILE, &text, NULL, NULL)
		       ? qp_parse_monotonic_offset(text)
		       : 0;
}

bool qp_handoff_socket_init(struct qp_handoff_socket *handoff, GError **error)
{
	uint64_t random[2];
	*handoff = (struct qp_handoff_socket){
		.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
	};
	if (handoff->fd >= 0 && getrandom(random, sizeof(random), 0) == sizeof(random)) {
		struct sockaddr_un address;
		handoff->invitation = (struct qp_invitation){ random[0] | 1, random[1], 0, getpid(),
							      read_clock_offset_ns() };
		socklen_t length = qp_invitation_address(handoff->invitation.socket, &address);
		if (bind(handoff->fd, &address, length) == 0)
			return true;
	}
	return qp_fail(error, "cannot open a Unix socket for the program to reach qprof: %s",
		       g_strerror(errno));
}

void qp_handoff_socket_deinit(struct qp_handoff_socket *handoff)
{
	if (handoff->fd >= 0)
		close(handoff->fd);
	if (handoff->invitation.descriptor)
		close(handoff->invitation.descriptor);
	while (handoff->waiting.length)
		close(GPOINTER_TO_INT(g_queue_pop_head(&handoff->waiting)));
}

/* High up, so that the program gets the same numbers as it would without qprof. */
static int open_inheritable(uint64_t name)
{
	struct sockaddr_un address;
	struct rlimit limit;
	socklen_t length = qp_invitation_address(name, &address);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), inherited = -1;
	if (fd < 0)
		return 0;
	if (connect(fd, &address, length) == 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
		inherited = fcntl(fd, F_DUPFD, (int)MIN(limit.rlim_cur, 1024) * 15 / 16);
	close(fd);
	return MAX(inherited, 0);
}

char *qp_handoff_socket_invite(struct qp_handoff_socket *handoff, uint32_t flags)
{
	struct qp_invitation *invitation = &handoff->invitation;
	if (!invitation->descriptor)
		invitation->descriptor = open_inheritable(invitation->socket);
	return g_strdup_printf("%" PRIx64 ":%" PRIx64 ":%x:%x:%" PRIx64 ":%x", invitation->socket,
			       invitation->token, invitation->descriptor, invitation->recorder,
			       (uint64_t)invitation->clock_offset_ns, flags);
}

/* Returns false once nothing waits. */
static bool receive(struct qp_handoff_socket *handoff)
{
	uint64_t token = 0;
	union {
		struct cmsghdr header;
		char room[CMSG_LEN(sizeof(int))];
	} rights = { 0 };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &token, sizeof(token) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights.room),
	};
	if (recvmsg(handoff->fd, &message, MSG_CMSG_CLOEXEC) < 0)
		return false;
	int received = -1;
	if (rights.header.cmsg_type == SCM_RIGHTS && rights.header.cmsg_len == sizeof(rights.room))
		memcpy(&received, CMSG_DATA(&rights.header), sizeof(received));
	if (token == handoff->invitation.token) {
		int arena = received < 0 ? -1 : qp_arenas_reopen(received);
		if (arena < 0)
			handoff->turned_away++;
		else
			g_queue_push_tail(&handoff->waiting, GINT_TO_POINTER(arena));
	}
	qp_close(&received);
	return true;
}

static bool has_room(const struct qp_handoff_socket *handoff)
{
	guint count = handoff->waiting.length;
	return !count ||
	       count < MIN(MAX_WAITING, sysconf(_SC_OPEN_MAX) / DESCRIPTORS_FOR_EACH_WAITING);
}

/* The kernel may queue only ten messages, and a process that finds no room stands still. */
int qp_handoff_socket_accept(struct qp_handoff_socket *handoff)
{
	for (int i = 0; i < MAX_STRANGERS && has_room(handoff) && receive(handoff); i++)
		continue;
	return handoff->waiting.length ? GPOINTER_TO_INT(g_queue_pop_head(&handoff->waiting)) : -1;
}
