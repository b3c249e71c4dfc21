#include <arpa/inet.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdio.h>
#include <strings.h>
#include <sys/random.h>

#include "base/on_demand.h"
#include "base/options.h"
#include "view/viewer.h"

enum {
	MOST_CONNECTIONS = 256,
	REQUEST_BYTES = 256 << 10, /* a name can be long */
	HTTP_CLIENT_CLOSED_REQUEST = 499,
};

/* clang-format off */
#define FUNCTIONS(each) \
	each(MHD_add_response_header) \
	each(MHD_create_response_from_buffer) \
	each(MHD_destroy_response) \
	each(MHD_get_connection_info) \
	each(MHD_get_connection_values) \
	each(MHD_lookup_connection_value) \
	each(MHD_queue_response) \
	each(MHD_start_daemon) \
	each(MHD_stop_daemon)
/* clang-format on */

/* It is filled before the server's threads start. */
static struct {
	FUNCTIONS(ON_DEMAND_MEMBER)
} library;

#define SCOPE "from,to,tid"
#define FUNCTION "function,dso"

static const struct route {
	const char *path, *parameters;
	route_handler *answer;
	bool is_early; /* it does not wait for the first pass */
} routes[] = {
	{ "api/status", "wait,preview", answer_status, true },
	{ "api/preview", "", answer_preview, true },
	{ "api/summary", "", answer_summary, false },
	{ "api/calls", SCOPE, answer_calls, false },
	{ "api/timeline", SCOPE ",resolution,min_depth,max_depth", answer_timeline, false },
	{ "api/profile", SCOPE ",event", answer_profile, false },
	{ "api/table", SCOPE ",table", answer_table, false },
	{ "api/function", SCOPE ",event," FUNCTION, answer_function, false },
	{ "api/annotation", SCOPE ",event," FUNCTION, answer_annotation, false },
	{ "api/find", FUNCTION ",least,most,time,id,backwards", answer_find, false },
	{ "api/compare", FUNCTION ",time,id,typical_time,typical_id", answer_compare, false },
	{ "api/call", FUNCTION ",time,id", answer_call, false },
	{ "api/instructions", SCOPE ",cpu", answer_instructions, false },
};

const char *query_string(const struct query *query, const char *name)
{
	return library.MHD_lookup_connection_value(query->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool query_is_abandoned(const struct query *query)
{
	const union MHD_ConnectionInfo *info = library.MHD_get_connection_info(
		query->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
	struct pollfd client = { .fd = info->connect_fd, .events = POLLRDHUP };

	return poll(&client, 1, 0) > 0;
}

/* It takes the bytes of @body. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned code, const char *type,
			       struct text *body)
{
	static const char *const headers[][2] = {
		{ "Cache-Control", "no-store" },
		{ "Content-Security-Policy", "frame-ancestors 'none'" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Referrer-Policy", "no-referrer" },
		{ "X-Content-Type-Options", "nosniff" },
	};
	struct MHD_Response *response =
		body->failed ? NULL
			     : library.MHD_create_response_from_buffer(body->size, body->bytes,
								       MHD_RESPMEM_MUST_FREE);
	if (!response)
		return MHD_NO;
	*body = (struct text){ 0 };

	bool is_whole = library.MHD_add_response_header(response, "Content-Type", type) == MHD_YES;
	for (size_t i = 0; i < COUNT_OF(headers); i++)
		is_whole &= library.MHD_add_response_header(response, headers[i][0],
							    headers[i][1]) == MHD_YES;
	enum MHD_Result result =
		is_whole ? library.MHD_queue_response(connection, code, response) : MHD_NO;
	library.MHD_destroy_response(response);
	return result;
}

static struct json begin_answer(struct text *body)
{
	struct json json = { .text = body };

	json_open(&json, NULL, '{');
	json_number(&json, "version", PAGE_JSON_VERSION);
	return json;
}

static enum MHD_Result send_answer(struct MHD_Connection *connection, unsigned code,
				   struct json *json)
{
	json_close(json, '}');
	text_char(json->text, '\n');
	return respond(connection, code, "application/json", json->text);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned code, const char *message)
{
	AUTO_TEXT struct text body = { 0 };
	struct json json = begin_answer(&body);

	json_string(&json, "error", message);
	return send_answer(connection, code, &json);
}

struct parameter_check {
	const struct route *route;
	struct hind_error *err;
	int status;
};

static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *name,
				       const char *value)
{
	(void)kind;
	struct parameter_check *check = context;
	const struct route *route = check->route;

	if (!is_listed(route->parameters, name))
		check->status = fail(check->err, HIND_ERR_ARGUMENT,
				     "%s has no parameter '%.99s'; it takes %s", route->path, name,
				     *route->parameters ? route->parameters : "none");
	else if (!value)
		check->status = fail(check->err, HIND_ERR_ARGUMENT, "%s needs a value", name);
	return check->status ? MHD_NO : MHD_YES;
}

static int run_route(const struct route *route, const struct query *query, struct hind_error *err)
{
	struct parameter_check check = { .route = route, .err = err };

	library.MHD_get_connection_values(query->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
					  &check);
	TRY(check.status);
	if (!route->is_early && query->viewer->recording->sum)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "a sum of recordings has only api/status and api/preview");
	if (!route->is_early)
		TRY(viewer_wait(query, err));
	TRY(route->answer(query, err));
	return query->json->text->failed ? fail_memory(err) : 0;
}

static enum MHD_Result answer_route(struct viewer *viewer, const struct route *route,
				    struct MHD_Connection *connection)
{
	AUTO_TEXT struct text body = { 0 };
	struct json json = begin_answer(&body);
	struct query query = { .viewer = viewer, .connection = connection, .json = &json };
	struct hind_error err;

	viewer_work_for(&query);
	int status = run_route(route, &query, &err);
	viewer_work_for(NULL);
	if (!status)
		return send_answer(connection, MHD_HTTP_OK, &json);
	if (status == HIND_ERR_ARGUMENT || status == HIND_ERR_UNSUPPORTED)
		return refuse(connection, MHD_HTTP_BAD_REQUEST, err.message);
	if (status != HIND_ERR_CANCELLED)
		return refuse(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, err.message);
	pthread_mutex_lock(&viewer->lock);
	viewer->cancelled++;
	pthread_mutex_unlock(&viewer->lock);
	return refuse(connection, HTTP_CLIENT_CLOSED_REQUEST, err.message);
}

/* A page from elsewhere can get its own name resolved to us, but cannot then claim one of these.
 * The port may be any, since a tunnel has its own. */
static bool is_our_host(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; host && i < COUNT_OF(names); i++) {
		if (strncasecmp(host, names[i], strlen(names[i])) != 0)
			continue;
		const char *port = host + strlen(names[i]);
		return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
	}
	return false;
}

/* What follows "/TOKEN/", or NULL. How long it takes says nothing of how much was right. */
static const char *after_token(const struct viewer *viewer, const char *url)
{
	unsigned differences = 0;

	if (strlen(url) < TOKEN_DIGITS + 2 || url[0] != '/' || url[TOKEN_DIGITS + 1] != '/')
		return NULL;
	for (size_t i = 0; i < TOKEN_DIGITS; i++)
		differences |= (unsigned char)(url[i + 1] ^ viewer->token[i]);
	return differences ? NULL : url + TOKEN_DIGITS + 2;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **request)
{
	(void)version;
	(void)upload;
	struct viewer *viewer = context;
	const char *path = after_token(viewer, url);

	if (!is_our_host(library.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
		return refuse(connection, MHD_HTTP_FORBIDDEN, "ask for 127.0.0.1 or localhost");
	if (!path)
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "use the whole address that hindtrace view printed");
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is answered");
	/* An answer before the request has ended would close the connection. */
	if (!*request || *upload_size) {
		*request = viewer;
		*upload_size = 0;
		return MHD_YES;
	}

	for (size_t i = 0; i < COUNT_OF(routes); i++)
		if (strcmp(path, routes[i].path) == 0)
			return answer_route(viewer, &routes[i], connection);
	if (*path)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such route");
	AUTO_TEXT struct text page = { 0 };
	page_begin(&page);
	text_string(&page, "null");
	page_end(&page);
	return respond(connection, MHD_HTTP_OK, "text/html; charset=utf-8", &page);
}

int http_start(struct viewer *viewer, struct hind_error *err)
{
	static const char *const names[] = { FUNCTIONS(ON_DEMAND_NAME) NULL };
	struct sockaddr_in place = { .sin_family = AF_INET,
				     .sin_port = htons(viewer->options.port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(place);
	uint8_t secret[TOKEN_DIGITS / 2];

	TRY(load_on_demand("libmicrohttpd.so.12", names, err, &library));
	if (getentropy(secret, sizeof(secret)) < 0)
		return fail_errno(err, "cannot make a random token");
	for (size_t i = 0; i < sizeof(secret); i++)
		snprintf(viewer->token + 2 * i, 3, "%02x", secret[i]);

	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, (struct sockaddr *)&place, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, (struct sockaddr *)&place, &size) < 0) {
		int status = fail_errno(
			err, "give another --port, or none; cannot listen on 127.0.0.1:%u",
			viewer->options.port);
		if (fd >= 0)
			close(fd);
		return status;
	}
	snprintf(viewer->address, sizeof(viewer->address), "http://127.0.0.1:%hu/%s/",
		 ntohs(place.sin_port), viewer->token);

	/* The socket is now the daemon's to close. */
	viewer->daemon = library.MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, on_request, viewer, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
		(unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)REQUEST_BYTES, MHD_OPTION_END);
	return viewer->daemon ? 0 : fail_errno(err, "cannot start the server");
}

void http_stop(struct viewer *viewer)
{
	if (viewer->daemon)
		library.MHD_stop_daemon(viewer->daemon);
}
