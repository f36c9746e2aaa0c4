/* An abstract socket's name is a lock that leaves no file and ends with its holder. Nobody ever
 * connects to it. */
#include "tracer/sampler/claim.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/hash.h"

int claim_new(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

bool claim_take(int claim, const char *run_folder, const char *thing)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "trace-%.80s-%016" PRIx64,
		 thing,
		 hash_bytes(hash_bytes(0, host, strlen(host)), run_folder, strlen(run_folder)));
	return bind(claim, (const struct sockaddr *)&address, sizeof(address)) == 0;
}
