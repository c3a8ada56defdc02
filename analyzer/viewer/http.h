/*
 * A server that only the holder of its address can use. It listens on loopback, and every path
 * begins with a random token. Unlike a cookie, that is never sent to another port.
 */
#pragma once
#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

#define QP_HTTP_MAX_BODY 65536

struct MHD_Connection;

struct qp_request {
	bool is_post;
	const char *path;   /* after the token and its slash */
	const json_t *body; /* of a POST: an object */
	struct MHD_Connection *connection;
};

/* A parameter of the query, or NULL. */
const char *qp_request_text(const struct qp_request *request, const char *key);
/* Leaves *value alone if the parameter is absent. */
bool qp_request_number(const struct qp_request *request, const char *key, uint64_t *value,
		       GError **error);

/*
 * Returns the body, which the server frees. With NULL the answer is the error, or with no error
 * "not found". The path's ending gives the type. It is called on several threads at once.
 */
typedef char *qp_handler(void *data, const struct qp_request *request, GError **error);

struct qp_http;

/* Port 0 takes a free one. */
struct qp_http *qp_http_start(uint16_t port, qp_handler *handler, void *data, GError **error);
/* Waits for the handlers that are running. */
void qp_http_stop(struct qp_http *http);
const char *qp_http_url(const struct qp_http *http);

/* 128 random bits, in hexadecimal. The caller frees them. */
char *qp_random_token(GError **error);
