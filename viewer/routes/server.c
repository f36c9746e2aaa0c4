#include "viewer/routes/server.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <strings.h>
#include <sys/random.h>
#include <zstd.h>

#include "base/failure.h"
#include "base/files.h"
#include "viewer/page.h"
#include "viewer/routes/routes.h"

#if MHD_VERSION < 0x00097002
typedef int mhd_result;
#else
typedef enum MHD_Result mhd_result;
#endif

#define API_PREFIX "api/v1/"
#define TEXT_TYPE "text/plain; charset=utf-8"

enum {
	MAX_BODY_BYTES = 1024 * 1024,
	MAX_CONNECTIONS = 128,
	IDLE_TIMEOUT_S = 30,
	MIN_COMPRESSED_BYTES = 2048,
};

static const char *const safety_headers[][2] = {
	{"Content-Security-Policy",
	 "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
	 "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
	{"X-Content-Type-Options", "nosniff"},
	{"Referrer-Policy", "no-referrer"},
	{"Cache-Control", "no-store"},
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
	const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);

	return value ? value : "";
}

static mhd_result respond(struct MHD_Connection *connection, int status, const char *type,
			  const void *body, size_t size)
{
	/* A tunnel from a cluster is often slow, and rows of numbers shrink well. */
	bool compresses = size >= MIN_COMPRESSED_BYTES &&
			  strstr(header(connection, MHD_HTTP_HEADER_ACCEPT_ENCODING), "zstd");
	AUTO_FREE void *packed = compresses ? allocate(ZSTD_compressBound(size), 1) : NULL;

	if (packed)
		size = ZSTD_compress(packed, ZSTD_compressBound(size), body, size, 1);

	struct MHD_Response *response = must_have(MHD_create_response_from_buffer(
		size, packed ? packed : (void *)body, MHD_RESPMEM_MUST_COPY));

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	if (packed)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "zstd");
	for (size_t index = 0; index < COUNT_OF(safety_headers); index++)
		MHD_add_response_header(response, safety_headers[index][0],
					safety_headers[index][1]);

	mhd_result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

static mhd_result refuse(struct MHD_Connection *connection, int status, const char *reason)
{
	return respond(connection, status, TEXT_TYPE, reason, strlen(reason));
}

/* A page from elsewhere can point its own name at this host. The port is not checked, since a
 * tunnel's near end may have another. */
static bool names_loopback(const char *host)
{
	static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};

	for (size_t index = 0; index < COUNT_OF(names); index++) {
		size_t length = strlen(names[index]);

		if (strncasecmp(host, names[index], length) != 0)
			continue;
		host += length;
		return !*host || (*host == ':' && !host[1 + strspn(host + 1, "0123456789")]);
	}
	return false;
}

/* What follows "/SECRET/" in the path, or NULL. The time taken does not tell how near a guess was.
 */
static const char *after_secret(const struct server *server, const char *path)
{
	size_t length = sizeof(server->secret) - 1;
	int difference = 0;

	if (strlen(path) < length + 2 || *path != '/' || path[length + 1] != '/')
		return NULL;
	for (size_t index = 0; index < length; index++)
		difference |= path[index + 1] ^ server->secret[index];
	return difference ? NULL : path + length + 2;
}

static const char *parameter(void *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static mhd_result answer_route(const struct server *server, struct MHD_Connection *connection,
			       const struct route *route, const char *body)
{
	AUTO_FREE char *answer = NULL;
	size_t size = 0;
	struct request request = {.viewer = server->viewer,
				  .parameter = parameter,
				  .connection = connection,
				  .body = body,
				  .out = must_have(open_memstream(&answer, &size))};
	int status = route_run(route, &request);

	fclose(request.out);
	if (status != MHD_HTTP_OK)
		return refuse(connection, status, failure_message());
	return respond(connection, status, route->type, answer, size);
}

static mhd_result answer(const struct server *server, struct MHD_Connection *connection,
			 const char *path, const char *method, byte_list *body)
{
	const struct route *route =
		has_prefix(path, API_PREFIX) ? route_named(path + strlen(API_PREFIX)) : NULL;
	const struct asset *asset =
		page_file_named(*path ? path : "index.html") ?: style_named(path);
	bool is_get = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;

	if (!route && !asset)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such page");
	if (route && route->is_post ? strcmp(method, "POST") != 0 : !is_get)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			      route && route->is_post ? "use POST" : "use GET");
	if (!route)
		return respond(connection, MHD_HTTP_OK, asset->type, asset->text,
			       strlen(asset->text));
	if (body->count > MAX_BODY_BYTES)
		return refuse(connection, MHD_HTTP_BAD_REQUEST, "the query is longer than 1 MiB");
	*bytes_room(body, 1) = '\0';
	return answer_route(server, connection, route, (const char *)body->items);
}

/* Called for a request's head, for each part of its body, and once more at its end. */
static mhd_result on_request(void *context, struct MHD_Connection *connection, const char *url,
			     const char *method, const char *version, const char *part,
			     size_t *part_size, void **state)
{
	const struct server *server = context;
	const char *path = after_secret(server, url);
	byte_list *body = *state;

	(void)version;
	if (!names_loopback(header(connection, MHD_HTTP_HEADER_HOST)))
		return refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"open this page as localhost or 127.0.0.1, through an SSH tunnel if need be");
	if (!path)
		return refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"open the whole address that `trace view` printed, with its secret and "
			"the slash after it");
	if (!body) {
		*state = allocate(1, sizeof(*body));
		return MHD_YES;
	}
	if (!*part_size)
		return answer(server, connection, path, method, body);
	if (body->count <= MAX_BODY_BYTES)
		bytes_add(body, part, *part_size);
	*part_size = 0;
	return MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
			   enum MHD_RequestTerminationCode reason)
{
	byte_list *body = *state;

	(void)context;
	(void)connection;
	(void)reason;
	if (body)
		free(body->items);
	free(body);
	*state = NULL;
}

int server_listen(struct server *server, int port)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
				      .sin_port = htons(port),
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof(address);
	unsigned char secret[SECRET_BYTES];

	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return fail("cannot make a secret: %m");
	for (size_t index = 0; index < sizeof(secret); index++)
		sprintf(server->secret + 2 * index, "%02x", secret[index]);
	server->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (server->socket < 0 ||
	    setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
	    bind(server->socket, (struct sockaddr *)&address, size) != 0 ||
	    listen(server->socket, SOMAXCONN) != 0 ||
	    getsockname(server->socket, (struct sockaddr *)&address, &size) != 0)
		return fail("cannot listen on port %d: %m; give --port another, or leave it out",
			    port);
	server->port = ntohs(address.sin_port);
	return 0;
}

int server_start(struct server *server, struct viewer *viewer)
{
	server->viewer = viewer;
	if (MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION |
				     MHD_USE_POLL,
			     0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
			     server->socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
			     MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
			     MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL, MHD_OPTION_END))
		return 0;
	return fail("cannot start the server: %m");
}
