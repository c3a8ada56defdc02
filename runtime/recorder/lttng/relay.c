#include "runtime/recorder/lttng/relay.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/files.h"

#define DEFAULT_CONTROL_PORT 5342
#define DEFAULT_DATA_PORT 5343
#define CONNECT_LIMIT_S 5
#define SILENCE_LIMIT_S 10

static bool parse_port(const GMatchInfo *match, const char *name, uint16_t *port)
{
	g_autofree char *text = g_match_info_fetch_named(match, name);
	guint64 number = *port;
	if (text && *text && !g_ascii_string_to_unsigned(text, 10, 1, UINT16_MAX, &number, NULL))
		return false;
	*port = (uint16_t)number;
	return true;
}

bool qp_relay_parse(const char *url, struct qp_relay_address *address, GError **error)
{
	g_autoptr(GRegex) form =
		g_regex_new("^(?|net://(?<host>[\\w.-]+)|net6://\\[(?<host>[\\w:.%]+)\\])"
			    "(:(?<control>\\d+)(:(?<data>\\d+))?)?(?=/|$)",
			    G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	*address = (struct qp_relay_address){ .control_port = DEFAULT_CONTROL_PORT,
					      .data_port = DEFAULT_DATA_PORT };
	if (!g_regex_match(form, url, 0, &match) ||
	    !parse_port(match, "control", &address->control_port) ||
	    !parse_port(match, "data", &address->data_port))
		return qp_fail_usage(error,
				     "'%s' is not the URL of a relay. Write net://HOST or "
				     "net://HOST:CONTROL_PORT:DATA_PORT.",
				     url);
	g_autofree char *host = g_match_info_fetch_named(match, "host");
	g_strlcpy(address->host, host, sizeof(address->host));
	int end = 0;
	g_match_info_fetch_pos(match, 0, NULL, &end);
	address->path = url + end;
	return true;
}

bool qp_relay_is_loopback(const struct qp_relay_address *address)
{
	return g_str_equal(address->host, "localhost") || g_str_equal(address->host, "::1") ||
	       g_pattern_match_simple("127.*.*.*", address->host);
}

static void set_option(int socket, int level, int option, int value)
{
	setsockopt(socket, level, option, &value, sizeof(value));
}

static int connect_to(const char *host, uint16_t port, int family, const char **reason)
{
	g_autofree char *service = g_strdup_printf("%u", port);
	struct addrinfo wanted = { .ai_family = family, .ai_socktype = SOCK_STREAM }, *found;
	int code = getaddrinfo(host, service, &wanted, &found);
	if (code != 0) {
		*reason = gai_strerror(code);
		return -1;
	}
	int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval limit = { .tv_sec = CONNECT_LIMIT_S };
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) != 0 ||
	    connect(fd, found->ai_addr, found->ai_addrlen) != 0) {
		*reason = g_strerror(errno == EINPROGRESS ? ETIMEDOUT : errno);
		qp_close(&fd);
	}
	freeaddrinfo(found);
	return fd;
}

static int reach(const char *host, uint16_t port, int family, GError **error)
{
	const char *reason = NULL;
	int fd = connect_to(host, port, family, &reason);
	if (fd < 0)
		qp_fail(error,
			"cannot reach the relay daemon at %s, port %u: %s. "
			"Start lttng-relayd there, or correct --url.",
			host, port, reason);
	return fd;
}

int qp_relay_watch(const char *url, GError **error)
{
	struct qp_relay_address address;
	if (!qp_relay_parse(url, &address, error))
		return -1;
	int family = g_str_has_prefix(url, "net6") ? AF_INET6 : AF_INET;
	int control = reach(address.host, address.control_port, family, error);
	int data = control < 0 ? -1 : reach(address.host, address.data_port, family, error);
	if (data < 0) {
		qp_close(&control);
		return -1;
	}
	qp_close(&data);
	set_option(control, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(control, IPPROTO_TCP, TCP_KEEPIDLE, 1);
	set_option(control, IPPROTO_TCP, TCP_KEEPINTVL, 1);
	set_option(control, IPPROTO_TCP, TCP_KEEPCNT, SILENCE_LIMIT_S);
	return control;
}
