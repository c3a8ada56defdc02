#include "analyzer/viewer/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "analyzer/viewer/answers/answers.h"

#define TOKEN_LENGTH 32
#define MAX_HEAD 32768
#define MAX_CONNECTIONS 128
#define IDLE_SECONDS 30

struct qp_http {
	struct MHD_Daemon *daemon;
	char *token, *url;
	char *hosts[3]; /* the names that a request may know us by, up to a NULL */
	qp_handler *handler;
	void *data;
};

char *qp_random_token(GError **error)
{
	guint64 bits[2];
	if (getentropy(bits, sizeof(bits)) != 0) {
		qp_fail(error, "the kernel gives no random numbers: %s", g_strerror(errno));
		return NULL;
	}
	return g_strdup_printf("%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", bits[0],
			       bits[1]);
}

const char *qp_request_text(const struct qp_request *request, const char *key)
{
	return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, key);
}

bool qp_request_number(const struct qp_request *request, const char *key, uint64_t *value,
		       GError **error)
{
	const char *text = qp_request_text(request, key);
	return !text || g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, value, NULL) ||
	       qp_fail_usage(error, "'%s' must be a whole number, not '%s'", key, text);
}

static const char *type_of(const char *path)
{
	static const char *const types[][2] = { { ".js", "text/javascript; charset=utf-8" },
						{ ".css", "text/css; charset=utf-8" },
						{ ".html", "text/html; charset=utf-8" },
						{ ".svg", "image/svg+xml" } };
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if (g_str_has_suffix(path, types[i][0]))
			return types[i][1];
	return "application/json";
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
			       char *body)
{
	static const char *const headers[][2] = {
		{ "Content-Security-Policy",
		  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
		  "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
		{ "Cache-Control", "no-store" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Referrer-Policy", "same-origin" },
		{ "X-Content-Type-Options", "nosniff" },
	};
	struct MHD_Response *response =
		MHD_create_response_from_buffer_with_free_callback(strlen(body), body, g_free);
	MHD_add_response_header(response, "Content-Type", type);
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
		MHD_add_response_header(response, headers[i][0], headers[i][1]);
	enum MHD_Result result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status,
			      const char *reason)
{
	return respond(connection, status, type_of(""),
		       qp_answer_text(json_pack("{so}", "error", qp_json_text(reason))));
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* It takes as long wherever the first wrong character is. */
static bool has_token(const struct qp_http *http, const char *url)
{
	if (strlen(url) < TOKEN_LENGTH + 2 || url[0] != '/' || url[TOKEN_LENGTH + 1] != '/')
		return false;
	volatile int difference = 0;
	for (size_t i = 0; i < TOKEN_LENGTH; i++)
		difference |= url[i + 1] ^ http->token[i];
	return !difference;
}

static const char *reason_to_forbid(const struct qp_http *http, struct MHD_Connection *connection,
				    const char *url)
{
	const char *host = header(connection, "Host");
	if (!host || !g_strv_contains((const char *const *)http->hosts, host))
		return "the Host header is not this server's: use the address that qprof printed";
	const char *origin = header(connection, "Origin");
	g_autofree char *own_origin = g_strconcat("http://", host, NULL);
	if (origin && !g_str_equal(origin, own_origin))
		return "requests from other pages are refused";
	if (!has_token(http, url))
		return "the token is missing or wrong: use the address that qprof printed";
	return NULL;
}

/* Refuses before any of the body is read. */
static enum MHD_Result admit(const struct qp_http *http, struct MHD_Connection *connection,
			     const char *url, const char *method, void **body)
{
	const char *reason = reason_to_forbid(http, connection, url);
	if (reason)
		return refuse(connection, MHD_HTTP_FORBIDDEN, reason);
	if (!g_str_equal(method, "GET") && !g_str_equal(method, "POST"))
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET or POST");
	if (header(connection, "Transfer-Encoding"))
		return refuse(connection, MHD_HTTP_LENGTH_REQUIRED, "send a Content-Length");
	const char *length = header(connection, "Content-Length");
	if (length && !g_ascii_string_to_unsigned(length, 10, 0, QP_HTTP_MAX_BODY, NULL, NULL))
		return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE,
			      "a request may have " G_STRINGIFY(QP_HTTP_MAX_BODY) " bytes");
	*body = g_string_new(NULL);
	return MHD_YES;
}

static enum MHD_Result answer(const struct qp_http *http, struct qp_request *request,
			      const GString *body)
{
	struct MHD_Connection *connection = request->connection;
	json_auto_t *object = request->is_post ? json_loadb(body->str, body->len, 0, NULL) : NULL;
	if (request->is_post && !json_is_object(object))
		return refuse(connection, MHD_HTTP_BAD_REQUEST, "the body must be a JSON object");
	request->body = object;

	g_autoptr(GError) error = NULL;
	char *text = http->handler(http->data, request, &error);
	if (text)
		return respond(connection, MHD_HTTP_OK, type_of(request->path), text);
	if (!error)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such route");
	bool is_usage = g_error_matches(error, QP_ERROR, QP_ERROR_USAGE);
	return refuse(connection, is_usage ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_CONFLICT,
		      error->message);
}

/* Called for the head, for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *http, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version G_GNUC_UNUSED,
				  const char *piece, size_t *piece_size, void **body)
{
	if (!*body)
		return admit(http, connection, url, method, body);
	if (*piece_size) {
		g_string_append_len(*body, piece, (gssize)*piece_size);
		*piece_size = 0;
		return ((GString *)*body)->len <= QP_HTTP_MAX_BODY ? MHD_YES : MHD_NO;
	}
	const char *path = url + TOKEN_LENGTH + 2;
	struct qp_request request = { g_str_equal(method, "POST"), *path ? path : "index.html",
				      .connection = connection };
	return answer(http, &request, *body);
}

static void on_completed(void *unused G_GNUC_UNUSED,
			 struct MHD_Connection *connection G_GNUC_UNUSED, void **body,
			 enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
	if (*body)
		g_string_free(g_steal_pointer(body), TRUE);
}

/* Sets the port, if it was 0. */
static int listen_on_loopback(uint16_t *port, GError **error)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(*port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
	    getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
		*port = ntohs(address.sin_port);
		return fd;
	}
	qp_fail(error, "cannot listen on 127.0.0.1:%u: %s. Choose another --port, or use --html",
		*port, g_strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

struct qp_http *qp_http_start(uint16_t port, qp_handler *handler, void *data, GError **error)
{
	g_autofree char *token = qp_random_token(error);
	int fd = token ? listen_on_loopback(&port, error) : -1;
	if (fd < 0)
		return NULL;
	struct qp_http *http = g_new(struct qp_http, 1);
	*http = (struct qp_http){
		.token = g_strdup(token),
		.url = g_strdup_printf("http://127.0.0.1:%u/%s/", port, token),
		.hosts = { g_strdup_printf("127.0.0.1:%u", port),
			   g_strdup_printf("localhost:%u", port) },
		.handler = handler,
		.data = data,
	};
	http->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL,
		on_request, http, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED,
		on_completed, NULL, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEAD,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_END);
	if (http->daemon)
		return http;
	qp_fail(error, "cannot start the server's thread: %s", g_strerror(errno));
	qp_http_stop(http);
	return NULL;
}

void qp_http_stop(struct qp_http *http)
{
	if (http->daemon)
		MHD_stop_daemon(http->daemon);
	g_free(http->hosts[0]);
	g_free(http->hosts[1]);
	g_free(http->url);
	g_free(http->token);
	g_free(http);
}

const char *qp_http_url(const struct qp_http *http)
{
	return http->url;
}
