/* trace view: serves a report's timeline to a browser. */
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "base/failure.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "viewer/routes/server.h"

#define USUAL_TIME_LIMIT_NS 10000000000LL

struct choices {
	int port;
	const char *cache;
	int64_t time_limit_ns;
};

static int take_port(void *context, const char *value)
{
	char *rest;
	long port = strtol(value, &rest, 10);

	((struct choices *)context)->port = (int)port;
	if (rest == value || *rest || port < 0 || port > UINT16_MAX)
		return fail("`%s` is no port; give a number up to 65535", value);
	return 0;
}

static int take_cache(void *context, const char *value)
{
	((struct choices *)context)->cache = value;
	return *value ? 0 : fail("the name is empty; give a folder");
}

static int take_time_limit(void *context, const char *value)
{
	return parse_duration(value, &((struct choices *)context)->time_limit_ns);
}

static const struct option_row options[] = {
	{"port", 'p', "N", take_port, "the port to listen on (default: a free one)"},
	{"cache", 0, "FOLDER", take_cache, "where to keep the index (default: ~/.cache/trace)"},
	{"time-limit", 0, "TIME", take_time_limit, "for one query (default: 10s)"},
};

static const struct command_syntax syntax = {
	.usage = "trace view REPORT [OPTIONS]\n\n"
		 "Prints an address at which a browser shows the report, until Ctrl-C.",
	.examples = "  trace view run",
	.options = options,
	.option_count = COUNT_OF(options),
};

static void tell_address(const struct server *server)
{
	const struct passwd *user = getpwuid(getuid());
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	say("from another computer, first run there: ssh -N -L %d:127.0.0.1:%d %s%s%s",
	    server->port, server->port, user ? user->pw_name : "", user ? "@" : "", host);
	say("open this address, which holds a secret; Ctrl-C ends the viewer");
	printf("http://127.0.0.1:%d/%s/\n", server->port, server->secret);
	fflush(stdout);
}

int view_main(int argc, char *argv[])
{
	static struct viewer viewer;
	static struct server server;
	struct choices choices = {.time_limit_ns = USUAL_TIME_LIMIT_NS};
	int first = arguments_read(&syntax, argc, argv, &choices);

	if (first >= 0 && first != argc - 1)
		first = fail("give one report: `trace view REPORT`");
	viewer.time_limit_ns = choices.time_limit_ns;
	signal(SIGPIPE, SIG_IGN);
	if (first < 0 || server_listen(&server, choices.port) < 0 ||
	    viewer_open(&viewer, argv[first], choices.cache) < 0 ||
	    server_start(&server, &viewer) < 0)
		return command_failed();
	tell_address(&server);
	if (viewer_finish_opening(&viewer) < 0)
		return command_failed();
	for (;;)
		pause();
}
