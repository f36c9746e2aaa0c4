/* Serves a viewer over HTTP, on the loopback interface, to whoever knows a secret. */
#pragma once

#include "viewer/viewer.h"

enum {
	SECRET_BYTES = 16,
};

struct server {
	struct viewer *viewer;
	int port;
	char secret[2 * SECRET_BYTES + 1]; /* the first part of every path */
	int socket;
};

/* Takes the port, or a free one for 0. This is apart from the start so that a port in use is told
 * of before a long indexing. */
int server_listen(struct server *server, int port);

/* Answers requests in other threads, until the process ends. */
int server_start(struct server *server, struct viewer *viewer);
