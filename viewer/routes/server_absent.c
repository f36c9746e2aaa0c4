/* Stands in for the server in a build without libmicrohttpd. */
#include "base/failure.h"
#include "viewer/routes/server.h"

int server_listen(struct server *server, int port)
{
	(void)port;
	return server_start(server, NULL);
}

int server_start(struct server *server, struct viewer *viewer)
{
	(void)server;
	(void)viewer;
	return fail("this trace was built without libmicrohttpd; install it and build trace again, "
		    "or use `trace export`");
}
