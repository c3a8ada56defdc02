/*
 * Preloaded into the lttng-relayd that qprof starts for itself, and into no other. That daemon has
 * no authentication and listens only on TCP, so any user of the machine could read the trace. With
 * this it serves its own user, and root, whose session daemon may be the one that records.
 */
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

struct question {
	struct nlmsghdr header;
	struct inet_diag_req_v2 request;
};

struct answer {
	struct nlmsghdr header;
	struct inet_diag_msg socket;
};

/* Asks the kernel for the socket of this machine that has those two ends. */
static bool look_up(const struct sockaddr_in *from, const struct sockaddr_in *to,
		    struct answer *answer)
{
	struct question question = {
		{ sizeof(question), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		{ AF_INET, IPPROTO_TCP,
		  .id = { from->sin_port,
			  to->sin_port,
			  { from->sin_addr.s_addr },
			  { to->sin_addr.s_addr },
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (kernel < 0)
		return false;
	bool found = send(kernel, &question, sizeof(question), 0) == sizeof(question) &&
		     recv(kernel, answer, sizeof(*answer), 0) == sizeof(*answer) &&
		     answer->header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
	close(kernel);
	return found;
}

static bool is_from_another_user(int listener, int connection)
{
	struct sockaddr_in ours = { 0 }, theirs = { 0 };
	struct answer answer;
	if (getsockname(listener, (struct sockaddr *)&ours, &(socklen_t){ sizeof(ours) }) != 0 ||
	    ours.sin_family != AF_INET)
		return false;
	/* A kernel that does not know our own socket has no such service, and can tell of nobody.
	 */
	if (!look_up(&ours, &theirs, &answer))
		return false;
	/* A socket that its owner has closed seems to be root's. */
	return getpeername(connection, (struct sockaddr *)&theirs,
			   &(socklen_t){ sizeof(theirs) }) != 0 ||
	       !look_up(&theirs, &ours, &answer) || answer.socket.idiag_state != TCP_ESTABLISHED ||
	       (answer.socket.idiag_uid != geteuid() && answer.socket.idiag_uid != 0);
}

/* The daemon exits if this fails, so it gets a connection that is reset and has nothing to read. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
__attribute__((visibility("default"))) int accept(int listener, __SOCKADDR_ARG address,
						  socklen_t *size)
{
	int connection = accept4(listener, address, size, 0);
	if (connection >= 0 && is_from_another_user(listener, connection))
		(void)connect(connection, &(struct sockaddr){ .sa_family = AF_UNSPEC },
			      sizeof(struct sockaddr));
	return connection;
}
