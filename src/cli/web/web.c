/* The live map's server offers a few files, and those operations that only look. */
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/call.h"
#include "cli/web/peer_user.h"
#include "guest/guest.h"
#include "ipc/folder.h"

#define ADDRESS      "127.0.0.1"
#define DEFAULT_PORT "8470"

#define HEADERS_MAX_BYTES 16384
#define HTTP_FORBIDDEN    403

struct site {
	const char *fabric_name;
	int folder;
};

static void reply(struct evhttp_request *request, int code, const char *type)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	evhttp_add_header(headers, "Content-Type", type);
	evhttp_add_header(headers, "Content-Security-Policy",
	                  "default-src 'self'; frame-ancestors 'none'");
	evhttp_add_header(headers, "Cross-Origin-Resource-Policy", "same-origin");
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_send_reply(request, code, nullptr, nullptr);
}

static void refuse(struct evhttp_request *request, int code, const char *message)
{
	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", message);
	reply(request, code, "text/plain; charset=utf-8");
}

static void serve_file(const struct site *site, struct evhttp_request *request, const char *name)
{
	static const char *const types[][2] = { { ".html", "text/html; charset=utf-8" },
		                                { ".css", "text/css" },
		                                { ".js", "text/javascript" },
		                                { ".svg", "image/svg+xml" } };

	for (unsigned i = 0; i < ARRAY_SIZE(types) && !strchr(name, '/'); i++) {
		int fd = strcmp(strrchr(name, '.') ?: "", types[i][0])
		                 ? -1
		                 : openat(site->folder, name, O_RDONLY | O_CLOEXEC);

		if (fd >= 0 &&
		    !evbuffer_add_file(evhttp_request_get_output_buffer(request), fd, 0, -1)) {
			reply(request, HTTP_OK, types[i][1]);
			return;
		}
	}
	refuse(request, HTTP_NOTFOUND, "there is no such page");
}

/* Other keys are left out, since clients add their own to get past caches. */
static json_t *query_arguments(struct evhttp_request *request, const struct operation *operation)
{
	json_t *arguments = json_object();
	struct evkeyvalq query;
	const char *value;

	evhttp_parse_query_str(evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)) ?: "",
	                       &query);
	for (const struct parameter *it = operation->parameters; it->name; it++)
		if ((value = evhttp_find_header(&query, it->name)))
			json_object_set_new(arguments, it->name, json_text(value));
	evhttp_clear_headers(&query);
	return arguments;
}

static int add_to_buffer(const char *text, size_t size, void *buffer)
{
	return evbuffer_add(buffer, text, size);
}

static void serve_operation(const struct site *site, struct evhttp_request *request,
                            const char *path)
{
	char *name = evhttp_uridecode(path, false, nullptr);
	const struct operation *operation = operation_by_name(name);
	struct error error;
	json_t *result;

	if (!operation || !operation_only_looks(operation)) {
		refuse(request, HTTP_FORBIDDEN, "the map only looks");
	} else if (operation_call(site->fabric_name, operation, query_arguments(request, operation),
	                          &result, &error)) {
		refuse(request, HTTP_BADREQUEST, error.message);
	} else {
		json_dump_callback(result, add_to_buffer, evhttp_request_get_output_buffer(request),
		                   JSON_COMPACT | JSON_ENCODE_ANY);
		json_decref(result);
		reply(request, HTTP_OK, "application/json");
	}
	free(name);
}

/* Another name for this address is a foreign page's way in. Any port will do, for `ssh -L`. */
static bool is_own_host(const char *header)
{
	return header &&
	       (take_text(&header, ADDRESS) || take_text(&header, "localhost") ||
	        take_text(&header, "[::1]")) &&
	       (!*header ||
	        (take_text(&header, ":") && parse_number(header, 0, UINT16_MAX, &(uint64_t){ 0 })));
}

/* `ssh -L` connects as the user who logged in. Root can read the whole fabric in any case. */
static bool is_from_owner(struct evhttp_request *request, struct error *error)
{
	int fd = bufferevent_getfd(
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
	uid_t user = 0;
	int failure = peer_user(fd, &user);

	if (failure)
		return error_set(error, "the map cannot tell who is asking: %s",
		                 strerror(-failure));
	return user == geteuid() || !user ||
	       error_set(error, "the map is only for the fabric's own user");
}

static void serve(struct evhttp_request *request, void *site)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
	struct error error;

	if (!is_from_owner(request, &error))
		refuse(request, HTTP_FORBIDDEN, error.message);
	else if (!is_own_host(
			 evhttp_find_header(evhttp_request_get_input_headers(request), "Host")))
		refuse(request, HTTP_FORBIDDEN, "the map answers only as " ADDRESS " or localhost");
	else if (take_text(&path, "/api/"))
		serve_operation(site, request, path);
	else
		serve_file(site, request, take_text(&path, "/") && *path ? path : "index.html");
}

static void on_fabric_end(evutil_socket_t, short, void *events)
{
	event_base_loopbreak(events);
}

static int listen_and_serve(struct site *site, uint16_t port, int fabric_socket)
{
	struct event_base *events = event_base_new();
	struct evhttp *http = evhttp_new(events);
	struct evhttp_bound_socket *bound = evhttp_bind_socket_with_handle(http, ADDRESS, port);
	struct sockaddr_in address = {};

	if (bound) {
		getsockname(evhttp_bound_socket_get_fd(bound), (struct sockaddr *)&address,
		            &(socklen_t){ sizeof(address) });
		printf("http://" ADDRESS ":%u/\n", ntohs(address.sin_port));
		fflush(stdout);
		signal(SIGPIPE, SIG_IGN);
		evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
		evhttp_set_max_headers_size(http, HEADERS_MAX_BYTES);
		evhttp_set_max_body_size(http, 0);
		evhttp_set_gencb(http, serve, site);
		event_base_once(events, fabric_socket, EV_READ, on_fabric_end, events, nullptr);
		event_base_dispatch(events);
	} else {
		say("cannot listen on port %u: %s; --port 0 takes any free one", port,
		    strerror(errno));
	}
	evhttp_free(http);
	event_base_free(events);
	return bound ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int web(const struct arguments *arguments)
{
	struct site site = { fabric_name(arguments) };
	struct error error;
	char *folder;
	uint64_t port;
	int socket;

	if (!parse_number(*arguments->own ?: DEFAULT_PORT, 0, UINT16_MAX, &port))
		return fail_usage(arguments->command, "--port is from 0 to 65535, not \"%s\"",
		                  *arguments->own);
	socket = folder_connect(site.fabric_name, &error);
	if (socket < 0)
		return fail(EXIT_FAILURE, &error);
	folder = installed_path(WEB_PATH);
	site.folder = open(folder ?: "", O_PATH | O_DIRECTORY | O_CLOEXEC);
	free(folder);
	if (site.folder >= 0)
		return listen_and_serve(&site, port, socket);
	say("cannot find ../" WEB_PATH " beside the program");
	return EXIT_FAILURE;
}

const struct command web_command = {
	.name = "web",
	.operands = "",
	.summary = "Serve a live map on loopback, and print its address",
	.example = "web --port 8080",
	.own_options =
		(const struct option_spec[]){
			{ "port", "PORT", "0 for any free one (default: " DEFAULT_PORT ")" }, {} },
	.run = web,
};
